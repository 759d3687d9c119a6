// charts.js: the heat map and the miss-ratio curve.
"use strict";

const CHART_HEIGHT = 270;
const LABEL_HEIGHT = 12;

// Empties the section's chart, and gives the area within its margins.
function plotArea(section, left) {
  const chart = d3.select(`${section} .chart`).text("");
  const outerWidth = chart.node().clientWidth, top = 8;
  const plot = chart.append("svg").attr({width: outerWidth, height: CHART_HEIGHT})
    .append("g").attr("transform", `translate(${left},${top})`);
  return {chart, plot, left, top, width: outerWidth - left - 22, height: CHART_HEIGHT - top - 38};
}

function addBottomAxis({plot, width, height}, axis, title) {
  plot.append("g").attr("transform", `translate(0,${height})`).call(axis.orient("bottom"));
  plot.append("text").attr({x: width / 2, y: height + 34, "text-anchor": "middle"}).text(title);
}

function paintCells({chart, left, top, width, height}, rows, {columns, highest}) {
  const ramp = isDark() ? ["#3b2450", "#a8325e", "#f07f2e", "#fdf2b0"]
                        : ["#fdeec4", "#f6ad55", "#d1491f", "#4a1042"];
  const colour = d3.scale.linear().domain([0, 0.35, 0.7, 1]).range(ramp).interpolate(d3.interpolateLab);
  const context = chart.insert("canvas", "svg").attr({width: columns, height: rows.length})
    .style({left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px`})
    .node().getContext("2d");
  rows.forEach((row, y) => row.counts.forEach((accesses, x) => {
    context.fillStyle = accesses ? colour(Math.log(accesses) / Math.log(highest + 1)) : "transparent";
    context.fillRect(x, y, 1, 1);
  }));
}

// Neighbouring rows with one label make a band. The busiest bands are labelled first.
function labelBands({plot, width}, rows, y) {
  const firsts = d3.range(rows.length).filter(i => i === 0 || rows[i].label !== rows[i - 1].label);
  const bands = firsts.map((first, i) => ({first, end: firsts[i + 1] || rows.length}));
  const accesses = ({first, end}) => d3.sum(rows.slice(first, end), row => d3.sum(row.counts));
  const labelled = [];
  for (const {first, end} of bands.sort((left, right) => accesses(right) - accesses(left))) {
    const middle = y((first + end) / 2);
    plot.append("line").attr({class: "band", x1: -5, x2: width, y1: y(first), y2: y(first)})
      .style("opacity", 0.4);
    if (labelled.some(other => Math.abs(other - middle) < LABEL_HEIGHT))
      continue;
    labelled.push(middle);
    plot.append("text").attr({x: -8, y: middle + 4, "text-anchor": "end"})
      .text(rows[first].label.replace(/\.so.*/, "").replace(/^(.{14}).+/u, "$1…"));
  }
}

// The pointer or the arrow keys move a ring over the cells, and the tooltip describes the one in it.
function addCellCursor({plot, width, height}, rows, heat) {
  const clamp = (index, cells) => Math.max(0, Math.min(Math.floor(index), cells - 1));
  const ring = plot.append("circle").attr({class: "cursor", r: 5});
  let column = heat.columns >> 1, row = rows.length >> 1;
  function moveTo(across, down) {
    [column, row] = [clamp(across, heat.columns), clamp(down, rows.length)];
    const {counts, label, size, start} = rows[row];
    ring.attr({cx: (column + 0.5) * width / heat.columns, cy: (row + 0.5) * height / rows.length});
    showTipAt(ring.node(), [plural(counts[column], "access", "accesses"), `${label}: ${size} at ${start}`,
                            `from position ${count(heat.first_position + column * heat.column_width)}`]);
  }
  plot.insert("rect", ".cursor")
    .attr({class: "cells", width, height, tabindex: 0, "aria-label": "Accesses by address and time"})
    .on("mouseleave", hideTip).on("blur", hideTip).on("focus", () => moveTo(column, row))
    .on("mousemove", function () {
      const [across, down] = d3.mouse(this);
      moveTo(across / width * heat.columns, down / height * rows.length);
    })
    .call(onKeys, {
      ArrowLeft: () => moveTo(column - 1, row),
      ArrowRight: () => moveTo(column + 1, row),
      ArrowUp: () => moveTo(column, row - 1),
      ArrowDown: () => moveTo(column, row + 1),
    });
}

function drawHeatMap(heat) {
  const area = plotArea("#heat", 104), rows = [...heat.rows].reverse();
  const end = heat.first_position + heat.columns * heat.column_width;
  const x = d3.scale.linear().domain([heat.first_position, end]).range([0, area.width]);
  const y = d3.scale.linear().domain([0, rows.length]).range([0, area.height]);
  d3.select("#heat .note").text(`${heat.program}: ${isDark() ? "brighter" : "darker"} is more ` +
                                `accesses, on a log scale up to ${brief(heat.highest)}.`);
  paintCells(area, rows, heat);
  labelBands(area, rows, y);
  addBottomAxis(area, d3.svg.axis().scale(x).ticks(6).tickFormat(d3.format("s")), "position");
  addCellCursor(area, rows, heat);
}

function drawMissCurve({points, accesses, ways, line}) {
  const area = plotArea("#curve", 48);
  const ratio = point => 100 * point.misses / accesses;
  const sizes = points.map(point => point.size);
  const x = d3.scale.log().domain(d3.extent(sizes)).range([0, area.width]);
  const y = d3.scale.linear().domain([0, d3.max(points, ratio)]).range([area.height, 0]).nice(5);
  const marked = sizes.filter((_, index) => index % (area.width < 440 ? 3 : 2) === 0);
  d3.select("#curve .note").text(`${ways} ways, ${line}-byte lines.`);
  addBottomAxis(area, d3.svg.axis().scale(x).tickValues(marked).tickFormat(size), "data cache size");
  area.plot.append("g").call(d3.svg.axis().scale(y).orient("left").ticks(5).tickPadding(8)
    .tickSize(-area.width).tickFormat(value => `${Number(value.toPrecision(3))}%`));
  area.plot.append("path").attr("class", "ratio")
    .attr("d", d3.svg.line().x(point => x(point.size)).y(point => y(ratio(point)))(points));
  area.plot.selectAll("circle").data(points).enter().append("circle")
    .attr({class: "point", r: 3, tabindex: 0, cx: point => x(point.size), cy: point => y(ratio(point))})
    .call(tooltip, point => [size(point.size), `${ratio(point).toPrecision(3)}% of accesses miss`,
                             plural(point.misses, "miss", "misses")]);
}

function drawMemory({heat, curve}) {
  d3.selectAll("#memory .note").text("");
  d3.selectAll("#memory .chart").text("No memory was accessed.");
  if (heat.rows.length)
    drawHeatMap(heat);
  if (curve.accesses)
    drawMissCurve(curve);
}
