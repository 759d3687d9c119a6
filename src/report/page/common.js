// common.js: the data, number formats and the tooltip.
// Names come from the traced program, so they reach the page only through text().
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
// Everywhere else, the data has a function's index in this list.
const functions = data.functions.map(([name, module], id) => ({id, name, module: data.modules[module]}));

const count = number => number.toLocaleString("en-US");
const brief = number => number.toLocaleString("en-US", {notation: "compact"}).replace("B", "G");
const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const share = (part, whole) => 100 * part / Math.max(whole, 1);
const size = bytes => bytes < 2 ** 20 ? `${bytes / 2 ** 10} KiB` : `${bytes / 2 ** 20} MiB`;
const sentences = (...parts) => parts.filter(Boolean).join(" ");
const isDark = () => document.documentElement.dataset.theme === "dark";

function percent(part, whole) {
  return part > 0 && share(part, whole) < 0.05 ? "<0.1%" : `${share(part, whole).toFixed(1)}%`;
}

function duration(nanoseconds) {
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
  const [least, unit] = units.find(([least]) => nanoseconds >= least) || units[2];
  return `${(nanoseconds / least).toFixed(1)} ${unit}`;
}

// A table in the data is its `keys`, then `rows` of values, which may be fewer than `count`.
function objectsOf({keys, rows}) {
  return rows.map(values => {
    const row = Object.fromEntries(keys.map((key, index) => [key, values[index]]));
    return {...functions[row.id], ...row};
  });
}

// Whether the process or thread that the page is narrowed to has this thread, or any of a process's.
function scopeHas(scope, {pid, tid}) {
  return (!scope.pid || scope.pid === pid) && (!scope.tid || !tid || scope.tid === tid);
}

function showTip(lines, x, y) {
  const tip = document.getElementById("tip");
  const {clientWidth, clientHeight} = document.documentElement;
  tip.textContent = lines.filter(Boolean).join("\n");
  tip.hidden = false;
  tip.style.left = "0";
  tip.style.left = `${Math.min(x + 14, clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${Math.min(y + 16, clientHeight - tip.offsetHeight - 4)}px`;
}

function showTipAt(element, lines) {
  const {left, top} = element.getBoundingClientRect();
  showTip(lines, left, top);
}

function hideTip() {
  document.getElementById("tip").hidden = true;
}

// For selection.call(): `describe` gives the lines to show beside the pointer, or the focus.
function tooltip(selection, describe) {
  selection.on("mouseleave", hideTip).on("blur", hideTip)
    .on("focus", function (datum) { showTipAt(this, describe(datum)); })
    .on("mousemove", datum => showTip(describe(datum), d3.event.clientX, d3.event.clientY));
}

// For selection.call(): `actions` has a function for each key that the element takes.
function onKeys(selection, actions) {
  selection.on("keydown", datum => {
    const {key, altKey, ctrlKey, metaKey} = d3.event;
    if (!actions[key] || altKey || ctrlKey || metaKey)
      return;
    d3.event.preventDefault();
    actions[key](datum);
  });
}
