// main.js: fill in the page, and let one filter and one search act on all of its parts.
"use strict";

const {summary} = data;
const searchBox = document.getElementById("search");
const scopeChoice = document.getElementById("scope");
const hasAccesses = summary.level !== "flow";
const hasProcesses = data.scopes.some(({pid, tid}) => pid && !tid);
let scope; // everything, a process or a thread: the element of data.scopes that is shown
let matches = [], matchIndex = 0, searchResult = "";

// ---- What was recorded and selected ----

function showSummary() {
  const command = summary.command.map(word => /^$|\s/.test(word) ? `'${word}'` : word).join(" ");
  const started = new Date(summary.start_time / 1e6).toISOString().slice(0, 16).replace("T", " ");
  document.title = `${command} · footfall`;
  d3.select("#command").text(command).attr("title", command);
  d3.select("#recording").text(
    `${summary.file} · ${summary.size} · level ${summary.level} · recorded on ${summary.host} ` +
    `at ${started} UTC in ${duration(summary.duration)}`);
  const warnings = [
    summary.incomplete && `This trace is not complete: ${summary.incomplete}`,
    summary.region && `The recording was limited by ${summary.region}`,
    summary.dropped && `${plural(summary.dropped, "earlier instruction")} were dropped.`,
  ];
  d3.select("#warnings").selectAll("p").data(warnings.filter(Boolean)).enter()
    .append("p").attr("class", "warning").text(String);
}

function scopeName({pid, tid, name}) {
  if (pid)
    return tid ? `thread ${tid} (${name})` : `process ${pid} (${name})`;
  return data.threads.count === 1 ? "one thread" : hasProcesses ? "all processes" : "all threads";
}

function listScopes() {
  const [{totals: all}] = data.scopes;
  const indent = ({tid}) => tid && hasProcesses ? "\u2003" : "";
  d3.select(scopeChoice).property("disabled", data.scopes.length === 1)
    .selectAll("option").data(data.scopes).enter().append("option")
    .text(each => indent(each) + scopeName(each).replace(/^./, letter => letter.toUpperCase()) +
                  (each.pid ? ` ${percent(each.totals.instructions, all.instructions)}` : ""));
}

function showTotals({totals}) {
  const parts = [summary.selection && `the selection ${summary.selection}`, scope.pid && scopeName(scope)];
  const narrowed = parts.filter(Boolean).join(", in ");
  d3.select("#selected").classed("narrowed", narrowed).text(
    !narrowed ? "Showing the whole trace."
      : `Showing ${narrowed}: ${count(totals.instructions)} of the trace's ` +
        `${plural(summary.instructions, "instruction")} (${percent(totals.instructions, summary.instructions)}).`);
  const tiles = d3.select("#totals").text("").selectAll("div").data(d3.entries(totals)).enter().append("div");
  tiles.append("dt").text(({key}) => key);
  tiles.append("dd").text(({value}) => count(value));
}

// ---- Tables and the call graph ----

function makeTables() {
  const total = key => () => scope.totals[key];
  const name = {key: "name", title: "Function", text: true, action: row => () => findExactly(row)};
  const misses = [{key: "d1", title: "D1 misses", whole: total("D1 misses")}, {key: "ll", title: "LL misses"}];
  const narrowTo = index => index < 0 ? null : () => {
    scopeChoice.selectedIndex = index;
    showScope();
    scopeChoice.focus();
  };
  const scopeOf = (pid, tid) => data.scopes.findIndex(each => each.pid === pid && each.tid === tid);
  return {
    functions: new Table("#functions .table", [
      name,
      {key: "module", title: "Module", text: true},
      {key: "self", title: "Own instructions", whole: total("instructions")},
      {key: "inclusive", title: "With callees", whole: total("instructions")},
      {key: "calls", title: "Calls"},
      ...(hasAccesses ? [{key: "loads", title: "Loads"}, {key: "stores", title: "Stores"}] : []),
    ], "self"),
    functionMisses: new Table("#function-misses .table", [name, ...misses, {key: "i1", title: "I1 misses"}], "d1"),
    dataMisses: new Table("#data-misses .table", [
      {key: "name", title: "Variable, or who allocated it", text: true, describe: row => [row.detail, row.fields]},
      {key: "fields", title: "Fields", text: true},
      ...misses,
    ], "d1"),
    threads: new Table("#threads .table", [
      {key: "name", title: "Thread", text: true},
      {key: "pid", title: "PID", format: String, action: row => narrowTo(scopeOf(row.pid, 0))},
      {key: "tid", title: "TID", format: String, action: row => narrowTo(scopeOf(row.pid, row.tid))},
      {key: "instructions", title: "Instructions", whole: total("instructions")},
      {key: "syscalls", title: "System calls"},
    ], "instructions"),
    syscalls: new Table("#syscalls .table", [
      {key: "name", title: "System call", text: true},
      {key: "calls", title: "Calls"},
      {key: "failed", title: "Failed"},
      {key: "time", title: "Time", format: duration},
      {key: "longest", title: "Longest", format: duration},
    ], "calls"),
  };
}

function fill(table, rows, isWanted) {
  table.show(objectsOf(rows).filter(isWanted || Boolean), rows.count - rows.rows.length);
}

function showCallGraph({svg, ids, missing}) {
  const picture = d3.select("#graph .picture").text(missing ? `Not drawn: ${missing}` : "");
  if (missing)
    return;
  picture.node().append(new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
  picture.selectAll(".node").datum(function () { return functions[ids[this.id]]; })
    .attr({tabindex: 0, role: "button"})
    .on("click", findExactly).call(onKeys, {Enter: findExactly});
}

function showScope() {
  scope = data.scopes[scopeChoice.selectedIndex];
  showFindings(scope);
  showTotals(scope);
  flameGraph.show(scope);
  sourceView.show(scope);
  showCallGraph(scope.graph);
  fill(tables.threads, data.threads, row => scopeHas(scope, row));
  fill(tables.syscalls, scope.syscalls);
  if (hasAccesses) {
    fill(tables.dataMisses, scope.data_misses);
    drawMemory(scope);
  }
  search();
}

// ---- Search ----

function findExactly({name}) {
  searchBox.value = `"${name}"`;
  search();
  document.getElementById("flame").scrollIntoView();
  flameGraph.frames.node().focus({preventScroll: true});
}

function showMatch(index) {
  matchIndex = (index + matches.length) % matches.length;
  if (matches.length)
    flameGraph.reveal(matches[matchIndex]);
  else
    flameGraph.reset();
  d3.select("#next").property("hidden", matches.length < 2);
  d3.select("#matches").text(sentences(
    searchResult, matches.length > 1 && `Frame ${count(matchIndex + 1)} of ${count(matches.length)}.`));
}

function describeMatches(rows) {
  if (rows.length === 1)
    return `1 function found, on the stack for ${percent(rows[0].inclusive, scope.totals.instructions)}.`;
  const isCut = scope.functions.count > scope.functions.rows.length;
  return `${plural(rows.length, "function")} found${isCut ? " among those in the page" : ""}.`;
}

// Text in double quotes is a whole name. Other text is part of one, in any case.
function search() {
  const text = searchBox.value.trim(), part = text.toLowerCase();
  const [, whole] = text.match(/^"(.+)"$/) || [];
  const isWanted = !text ? null : ({name}) => whole ? name === whole : name.toLowerCase().includes(part);
  const isNamed = node => node.function.name.toLowerCase() === part;
  fill(tables.functions, scope.functions, isWanted);
  if (hasAccesses)
    fill(tables.functionMisses, scope.function_misses, isWanted);
  if (isWanted)
    sourceView.turnTo(isWanted);
  d3.selectAll("#graph .node").classed("found", each => isWanted && isWanted(each));
  matches = flameGraph.find(isWanted).sort((left, right) => isNamed(right) - isNamed(left));
  searchResult = isWanted ? describeMatches(tables.functions.rows) : "";
  showMatch(0);
}

// ---- Start ----

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  d3.select("#theme").text(dark ? "Light" : "Dark");
  redrawCharts();
}

function redrawCharts() {
  if (scope && hasAccesses)
    drawMemory(scope);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const flameGraph = new FlameGraph(), sourceView = new SourceView(), tables = makeTables();
setTheme(prefersDark.matches);
showSummary();
listScopes();
d3.select("#threads .title .note").text(data.thread_note || "");
if (hasAccesses) {
  d3.select("#function-misses .title .note").text(data.cache_note);
  d3.select("#data-misses").append("p").attr("class", "note")
    .text(data.data_gap && `Heap blocks count only as [heap] or [mapped]: ${data.data_gap}`);
} else {
  d3.selectAll("#misses .table, #memory .chart").text("This needs a trace recorded with --level memory.");
}
showScope();

prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
window.addEventListener("resize", redrawCharts);
scopeChoice.addEventListener("change", showScope);
searchBox.addEventListener("input", search);
d3.select("#theme").on("click", () => setTheme(!isDark()));
d3.select("#next").on("click", () => showMatch(matchIndex + 1));
d3.select(searchBox).call(onKeys, {
  Enter: () => {
    const {top, bottom} = flameGraph.frames.node().getBoundingClientRect();
    if (top < 0 || bottom > innerHeight)
      document.getElementById("flame").scrollIntoView();
    else
      showMatch(matchIndex + (d3.event.shiftKey ? -1 : 1));
  },
});
document.addEventListener("keydown", event => {
  if (event.key === "/" && event.target !== searchBox) {
    event.preventDefault();
    searchBox.select();
    searchBox.focus();
  } else if (event.key === "Escape") {
    flameGraph.reset();
  }
});
