// common.js: the data, number formats, the tooltip and sortable tables.
// Names come from the traced program, so they reach the page only through text().
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const functionsById = new Map(data.profile.functions.map(row => [row.id, row]));

const count = number => number.toLocaleString("en-US");
const brief = number => number.toLocaleString("en-US", {notation: "compact"}).replace("B", "G");
const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const share = instructions => 100 * instructions / Math.max(data.profile.instructions, 1);
const percent = instructions => `${share(instructions).toFixed(1)}%`;

function duration(nanoseconds) {
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
  const [size, unit] = units.find(([least]) => nanoseconds >= least) || units[2];
  return `${(nanoseconds / size).toFixed(1)} ${unit}`;
}

// For selection.call(): `describe` gives the lines to show beside the pointer.
function tooltip(selection, describe) {
  const tip = document.getElementById("tip");
  selection.on("mouseleave", () => { tip.hidden = true; });
  selection.on("mousemove", function (datum) {
    tip.textContent = describe.call(this, datum).filter(Boolean).join("\n");
    tip.hidden = false;
    const {clientWidth, clientHeight} = document.documentElement;
    tip.style.left = "0";
    tip.style.left = `${Math.min(d3.event.clientX + 14, clientWidth - tip.offsetWidth - 4)}px`;
    tip.style.top = `${Math.min(d3.event.clientY + 16, clientHeight - tip.offsetHeight - 4)}px`;
  });
}

// A column has `key` and `title`, and may have `text`, `format`, `bar` and `click`.
class Table {
  constructor(selector, columns, sortKey) {
    const root = d3.select(selector);
    const table = root.append("table");
    Object.assign(this, {columns, rows: [], sortKey, rising: false, limit: 15});
    this.headings = table.append("thead").append("tr").selectAll("th").data(columns).enter()
      .append("th").text(column => column.title).classed("text", column => column.text)
      .attr("tabindex", 0)
      .on("click", column => this.sortBy(column))
      .on("keydown", column => d3.event.key === "Enter" && this.sortBy(column));
    this.body = table.append("tbody");
    this.more = root.append("button").on("click", () => {
      this.limit *= 4;
      this.draw();
    });
    this.note = root.append("span").attr("class", "note");
  }

  // `unlisted` rows were left out of the page.
  show(rows, unlisted) {
    this.rows = [...rows];
    this.note.text(unlisted ? ` The page leaves out ${count(unlisted)} lesser rows.` : "");
    this.draw();
  }

  sortBy(column) {
    this.rising = column.key === this.sortKey ? !this.rising : Boolean(column.text);
    this.sortKey = column.key;
    this.draw();
  }

  draw() {
    const order = this.rising ? d3.ascending : d3.descending;
    const direction = this.rising ? "ascending" : "descending";
    this.rows.sort((left, right) => order(left[this.sortKey], right[this.sortKey]));
    this.headings.attr("aria-sort", column => column.key === this.sortKey ? direction : null);
    this.more.property("hidden", this.rows.length <= this.limit)
      .text(`Show more of ${count(this.rows.length)}`);
    this.body.selectAll("tr").remove();
    const lines = this.body.selectAll("tr").data(this.rows.slice(0, this.limit)).enter().append("tr");
    for (const {key, text, format, bar, click} of this.columns) {
      lines.append("td").attr("class", text ? "text" : bar ? "bar" : null)
        .classed("link", Boolean(click))
        .text(row => (format || (text ? String : count))(row[key]))
        .attr("title", row => text ? row[key] : null)
        .style("--share", row => bar ? `${share(row[key])}%` : null)
        .on("click", click || null);
    }
  }
}
