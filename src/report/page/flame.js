// flame.js: the flame graph, with callers above their callees and a colour for each module.
"use strict";

const ROW_HEIGHT = 18;
const NARROWEST_FRAME = 1 / 1500; // of the width in view
const NARROWEST_LABEL = 1 / 70;
const MODULE_HUES = [24, 205, 140, 275, 48, 340, 175];

// The paths come in depth-first order. Callees are laid out from the left, widest first.
function buildTree() {
  const whole = {name: "all", module: "", id: -1};
  const root = {row: whole, depth: 0, width: data.profile.instructions, calls: 0, children: []};
  const open = [root];
  for (const [depth, id, width, calls] of data.profile.paths) {
    const parent = open[depth - 1];
    open[depth] = {row: functionsById.get(id), depth, width, calls, parent, children: []};
    parent.children.push(open[depth]);
  }
  (function place(node, start) {
    node.start = start;
    for (const child of node.children.sort((left, right) => right.width - left.width)) {
      place(child, start);
      start += child.width;
    }
  })(root, 0);
  return root;
}

function busiestModules() {
  return d3.nest().key(row => row.module).rollup(rows => d3.sum(rows, row => row.self))
    .entries(data.profile.functions.filter(row => row.module))
    .sort((left, right) => right.values - left.values).slice(0, MODULE_HUES.length);
}

// Start-up code makes many rows that say nothing, so the view begins where they end.
function firstFork(node) {
  const [widest] = node.children;
  return widest && widest.width > 0.9 * node.width ? firstFork(widest) : node;
}

function describeFrame({row, width, calls}) {
  return [row.name, row.module, `${plural(width, "instruction")} (${percent(width)})`,
          calls && `${plural(calls, "call")} on this path`];
}

class FlameGraph {
  constructor() {
    const modules = busiestModules();
    this.hues = new Map(modules.map((module, index) => [module.key, MODULE_HUES[index]]));
    this.root = buildTree();
    this.matches = null;
    this.frames = d3.select("#flame .frames");
    this.canvas = this.frames.append("div");
    d3.select("#reset").on("click", () => this.zoom(this.root));
    d3.select("#flame .legend").selectAll("span").data(modules).enter().append("span")
      .text(module => `${module.key} ${percent(module.values)}`)
      .style("border-color", module => this.colour({module: module.key, id: 0}));
    d3.select("#flame .limits").text([
      data.profile.narrow && `Paths of up to ${plural(data.profile.narrow, "instruction")} are not drawn.`,
      data.profile.paths_cut && "Some of the deepest or latest paths count as their callers.",
    ].filter(Boolean).join(" "));
    this.zoom(this.root);
  }

  colour({module, id}) {
    const hue = this.hues.get(module);
    return hue === undefined ? "#d5dae0" : `hsl(${hue + id % 3 * 4}, ${hue < 60 ? 85 : 52}%, ${74 + id % 5 * 2}%)`;
  }

  visibleFrom(focus) {
    const nodes = [focus];
    for (const node of nodes)
      nodes.push(...node.children.filter(child => child.width >= focus.width * NARROWEST_FRAME));
    for (let outer = focus.parent; outer; outer = outer.parent)
      nodes.push(outer);
    return nodes;
  }

  zoom(focus) {
    const nodes = this.visibleFrom(focus);
    const scale = d3.scale.linear().domain([focus.start, focus.start + Math.max(focus.width, 1)])
      .range([0, 100]).clamp(true);
    d3.select("#reset").property("hidden", focus === this.root);
    this.canvas.style("height", `${(d3.max(nodes, node => node.depth) + 1) * ROW_HEIGHT}px`);
    this.canvas.selectAll(".frame").remove();
    this.canvas.selectAll(".frame").data(nodes).enter().append("div").attr("class", "frame")
      .classed("outer", node => node.depth < focus.depth)
      .text(node => node.width >= focus.width * NARROWEST_LABEL ? node.row.name : "")
      .style({
        top: node => `${node.depth * ROW_HEIGHT}px`,
        left: node => `${scale(node.start)}%`,
        width: node => `${scale(node.start + node.width) - scale(node.start)}%`,
        background: node => this.colour(node.row),
      })
      .on("click", node => this.zoom(node))
      .call(tooltip, describeFrame);
    this.frames.property("scrollTop", (firstFork(focus).depth - 3) * ROW_HEIGHT);
    this.highlight(this.matches);
  }

  // `matches` is a set of functions, or null.
  highlight(matches) {
    this.matches = matches;
    this.frames.classed("searching", matches);
    this.canvas.selectAll(".frame").classed("found", node => matches && matches.has(node.row));
  }

  instructionsUnder(matches, node = this.root) {
    if (matches.has(node.row))
      return node.width;
    return d3.sum(node.children, child => this.instructionsUnder(matches, child));
  }
}
