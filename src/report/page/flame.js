// flame.js: the flame graph, with callers above their callees and a colour for each module.
"use strict";

const ROW_HEIGHT = 18;
const NARROWEST_FRAME = 1 / 1500; // of the width in view
const NARROWEST_LABEL = 1 / 70;
const NARROWEST_REVEALED = 1 / 12;
const MODULE_HUES = [24, 205, 140, 275, 48, 340, 175];

// Gives the nodes in depth-first order, as the paths come. Callees lie from the left, widest first.
function buildTree({paths, totals}) {
  const whole = {name: "all", module: "", id: -1};
  const nodes = [{function: whole, depth: 0, start: 0, width: totals.instructions, children: []}];
  const open = [...nodes];
  for (let at = 0; at < paths.length; at += 4) {
    const [depth, id, width, calls] = paths.slice(at, at + 4), parent = open[depth - 1];
    open[depth] = {function: functions[id], depth, width, calls, parent, children: []};
    parent.children.push(open[depth]);
    nodes.push(open[depth]);
  }
  for (const node of nodes) {
    let start = node.start;
    for (const child of node.children.sort((left, right) => right.width - left.width)) {
      child.start = start;
      start += child.width;
    }
  }
  return nodes;
}

// Each with its `key` and its instructions as `values`.
function modulesOf(scope) {
  return d3.nest().key(row => row.module).rollup(rows => d3.sum(rows, row => row.self))
    .entries(objectsOf(scope.functions).filter(row => row.module))
    .sort((left, right) => right.values - left.values);
}

// Start-up code makes many rows that say nothing, so the view begins where they end.
function firstFork(node) {
  const [widest] = node.children;
  return widest && widest.width > 0.9 * node.width ? firstFork(widest) : node;
}

function callersOf(node) {
  const callers = [];
  for (let outer = node.parent; outer; outer = outer.parent)
    callers.push(outer);
  return callers;
}

class FlameGraph {
  constructor() {
    this.frames = d3.select("#flame .frames");
    this.canvas = this.frames.append("div");
    this.found = new Set();
    this.leading = new Set(); // the callers of those
    d3.select("#reset").on("click", () => {
      this.reset();
      this.frames.node().focus();
    });
    const sibling = step => this.current.parent?.children[this.current.parent.children.indexOf(this.current) + step];
    this.frames.call(onKeys, {
      ArrowUp: () => this.moveTo(this.current.parent),
      ArrowDown: () => this.moveTo(this.current.children[0]),
      ArrowLeft: () => this.moveTo(sibling(-1)),
      ArrowRight: () => this.moveTo(sibling(1)),
      Enter: () => this.zoom(this.current),
    });
  }

  show(scope) {
    const modules = modulesOf(scope).slice(0, MODULE_HUES.length);
    this.hues = new Map(modules.map((module, index) => [module.key, MODULE_HUES[index]]));
    this.nodes = buildTree(scope);
    [this.root] = this.nodes;
    d3.select("#flame .legend").text("").selectAll("span").data(modules).enter().append("span")
      .text(module => `${module.key} ${percent(module.values, this.root.width)}`)
      .style("border-color", module => this.colour({module: module.key, id: 0}));
    d3.select("#flame .limits").text(sentences(
      scope.narrow && `Of the paths of up to ${plural(scope.narrow, "instruction")}, the page has only each function's widest.`,
      scope.paths_cut && "Some of the deepest or latest paths count as their callers."));
  }

  colour({module, id}) {
    const hue = this.hues.get(module);
    return hue === undefined ? "var(--plain-frame)"
      : `hsl(${hue + id % 3 * 4}, ${hue < 60 ? 72 : 48}%, calc(var(--frame-lightness) + ${id % 5 * 2}%))`;
  }

  describe({function: {name, module}, width, calls}) {
    return [name, module, `${plural(width, "instruction")} (${percent(width, this.root.width)})`,
            calls && `${plural(calls, "call")} on this path`];
  }

  visibleFrom(focus) {
    const nodes = [focus];
    for (const node of nodes)
      nodes.push(...node.children.filter(child => child.width >= focus.width * NARROWEST_FRAME));
    return [...nodes, ...callersOf(focus)];
  }

  draw(focus) {
    const nodes = this.visibleFrom(focus);
    const scale = d3.scale.linear().domain([focus.start, focus.start + Math.max(focus.width, 1)])
      .range([0, 100]).clamp(true);
    this.focus = focus;
    hideTip();
    d3.select("#reset").property("hidden", focus === this.root);
    this.canvas.style("height", `${(d3.max(nodes, node => node.depth) + 1) * ROW_HEIGHT}px`);
    this.canvas.selectAll(".frame").remove();
    this.canvas.selectAll(".frame").data(nodes).enter().append("div").attr("class", "frame")
      .classed({
        outer: node => node.depth < focus.depth,
        found: node => this.found.has(node),
        leading: node => this.leading.has(node),
      })
      .text(node => node.width >= focus.width * NARROWEST_LABEL ? node.function.name : "")
      .style({
        top: node => `${node.depth * ROW_HEIGHT}px`,
        left: node => `${scale(node.start)}%`,
        width: node => `${scale(node.start + node.width) - scale(node.start)}%`,
        "background-color": node => this.colour(node.function),
      })
      .on("click", node => this.zoom(node))
      .call(tooltip, node => this.describe(node));
  }

  // The current frame is the one that the keys move from.
  mark(current) {
    this.current = current;
    this.canvas.selectAll(".frame").classed("marked", node => node === current);
    d3.select("#flame .current").text(this.describe(current).filter(Boolean).join(" · "));
  }

  zoom(focus) {
    this.draw(focus);
    this.mark(focus);
    this.frames.property("scrollTop", (focus.depth - 3) * ROW_HEIGHT);
  }

  reset() {
    this.draw(this.root);
    this.mark(firstFork(this.root));
    this.frames.property("scrollTop", (this.current.depth - 3) * ROW_HEIGHT);
  }

  // Zooms no further than it takes to read the frame's name, and scrolls to it.
  reveal(node) {
    const isReadable = outer => node.width >= outer.width * NARROWEST_REVEALED;
    this.draw([node, ...callersOf(node)].findLast(isReadable));
    this.mark(node);
    this.frames.property("scrollTop", node.depth * ROW_HEIGHT - this.frames.node().clientHeight * 2 / 3);
  }

  moveTo(node) {
    if (!node)
      return;
    const isInView = node === this.focus || callersOf(node).includes(this.focus);
    if (!isInView || node.width < this.focus.width * NARROWEST_LABEL)
      this.reveal(node);
    this.mark(node);
    this.canvas.select(".marked").node().scrollIntoView({block: "nearest"});
  }

  // `isWanted` takes a function, or is null. Gives the frames that match, widest first.
  find(isWanted) {
    const found = isWanted ? this.nodes.slice(1).filter(node => isWanted(node.function)) : [];
    this.found = new Set(found);
    this.leading = new Set();
    for (const node of found) {
      for (let outer = node.parent; outer && !this.leading.has(outer); outer = outer.parent)
        this.leading.add(outer);
    }
    this.frames.classed("searching", Boolean(isWanted));
    return found.sort((left, right) => right.width - left.width);
  }
}
