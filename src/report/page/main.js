// main.js: fill in the page, and let one search act on all of its parts.
"use strict";

const searchBox = document.getElementById("search");
const hasAccesses = data.summary.level !== "flow";

function showSummary(summary) {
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
    data.profile.instructions !== summary.instructions &&
      `The totals are the whole trace's. The rest of the page shows a selection of ` +
      `${plural(data.profile.instructions, "instruction")}.`,
  ];
  d3.select("#warnings").selectAll("p").data(warnings.filter(Boolean)).enter()
    .append("p").attr("class", "warning").text(String);

  const totals = ["instructions", ...(hasAccesses ? ["loads", "stores"] : []), "calls", "syscalls",
                  "threads", "processes"];
  const tiles = d3.select("#totals").selectAll("div").data(totals).enter().append("div");
  tiles.append("dt").text(key => key === "syscalls" ? "system calls" : key);
  tiles.append("dd").text(key => count(summary[key]));
}

function showCallGraph({svg, missing}) {
  const picture = d3.select("#graph .picture");
  if (missing) {
    picture.text(`Not drawn: ${missing}`);
    return;
  }
  picture.node().append(new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
  picture.selectAll(".node")
    .datum(function () { return functionsById.get(Number(this.id.replace("row", ""))); })
    .on("click", findExactly);
}

function showTasks({threads, syscalls}) {
  new Table("#threads .table", [
    {key: "name", title: "Thread", text: true},
    {key: "pid", title: "PID", format: String},
    {key: "tid", title: "TID", format: String},
    {key: "instructions", title: "Instructions"},
    {key: "calls", title: "System calls"},
  ], "instructions").show(threads.rows, threads.count - threads.rows.length);
  new Table("#syscalls .table", [
    {key: "name", title: "System call", text: true},
    {key: "calls", title: "Calls"},
    {key: "failed", title: "Failed"},
    {key: "time", title: "Time", format: duration},
    {key: "longest", title: "Longest", format: duration},
  ], "calls").show(syscalls.rows, syscalls.count - syscalls.rows.length);
}

function makeFunctionTable() {
  const format = instructions => `${count(instructions)} (${percent(instructions)})`;
  return new Table("#functions .table", [
    {key: "name", title: "Function", text: true, click: findExactly},
    {key: "module", title: "Module", text: true},
    {key: "self", title: "Own instructions", format, bar: true},
    {key: "inclusive", title: "With callees", format, bar: true},
    {key: "calls", title: "Calls"},
    ...(hasAccesses ? [{key: "loads", title: "Loads"}, {key: "stores", title: "Stores"}] : []),
  ], "self");
}

function findExactly(row) {
  searchBox.value = `"${row.name}"`;
  search();
  document.getElementById("flame").scrollIntoView();
}

// Text in double quotes is a whole name. Other text is part of one, in any case.
function search() {
  const text = searchBox.value.trim(), all = data.profile.functions;
  const [, whole] = text.match(/^"(.+)"$/) || [];
  const rows = all.filter(row => whole ? row.name === whole
                                       : row.name.toLowerCase().includes(text.toLowerCase()));
  const matches = text ? new Set(rows) : null;
  flameGraph.highlight(matches);
  functionTable.show(rows, data.profile.function_count - all.length);
  d3.selectAll("#graph .node").classed("found", row => matches && matches.has(row));
  d3.select("#matches").text(!matches ? "" : `${plural(rows.length, "function")} found, on the ` +
    `stack for ${percent(flameGraph.instructionsUnder(matches))} of instructions`);
}

const flameGraph = new FlameGraph();
const functionTable = makeFunctionTable();
showSummary(data.summary);
showCallGraph(data.graph);
showTasks(data);
search();
drawMemory();

searchBox.addEventListener("input", search);
window.addEventListener("resize", drawMemory);
document.addEventListener("keydown", event => {
  if (event.key === "/" && event.target !== searchBox) {
    event.preventDefault();
    searchBox.focus();
  } else if (event.key === "Escape") {
    flameGraph.zoom(flameGraph.root);
  }
});
