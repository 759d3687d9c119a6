// table.js: tables that can be sorted.
"use strict";

const FIRST_ROWS = 15;

// A column has `key` and `title`. It may be `text`, or have a `format`. With `whole`, a function,
// it shows shares of that. `action` gives a row's function to call when its cell is chosen, or null.
// `describe` gives the lines of its tooltip.
class Table {
  constructor(selector, columns, sortKey) {
    const root = d3.select(selector);
    const table = root.append("table");
    Object.assign(this, {columns, rows: [], sortKey, rising: false, limit: FIRST_ROWS});
    this.headings = table.append("thead").append("tr").selectAll("th").data(columns).enter()
      .append("th").classed("text", column => column.text);
    this.headings.append("button").attr("class", "plain").text(column => column.title)
      .on("click", column => this.sortBy(column));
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
    this.note.text(sentences(rows.length ? "" : "None.",
                             unlisted && ` The page leaves out ${plural(unlisted, "lesser row")}.`));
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
    for (const column of this.columns)
      lines.append("td").each(function (row) { fillCell(d3.select(this), column, row); });
  }
}

function fillCell(cell, {key, text, format = text ? String : count, whole, action, describe}, row) {
  const value = row[key], act = action && action(row);
  cell.classed("text", Boolean(text));
  if (describe)
    cell.attr("tabindex", 0).call(tooltip, describe);
  else if (text)
    cell.attr("title", value);
  if (act)
    cell.append("button").attr("class", "plain link").text(format(value)).on("click", act);
  else
    cell.text(format(value));
  if (whole && value) {
    cell.attr("class", "bar").style("--share", `${share(value, whole())}%`)
      .append("span").text(percent(value, whole()));
  }
}
