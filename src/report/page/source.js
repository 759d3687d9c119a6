// source.js: the hottest functions' source, or their assembly, with counts beside each line.
"use strict";

const SOURCE_COLUMNS = [
  {key: "instructions", title: "Instructions"},
  {key: "inlined", title: "Inlined here"},
  {key: "reads", title: "Reads"},
  {key: "writes", title: "Writes"},
  {key: "d1_misses", title: "D1 misses"},
  {key: "ll_misses", title: "LL misses"},
  {key: "i1_misses", title: "I1 misses"},
];

function drawListing(table, listing, columns, whole) {
  const where = listing.is_assembly ? "assembly, as it has no source lines" : listing.file;
  const heading = table.append("tbody").append("tr").append("th")
    .attr({class: "text listing", colspan: columns.length + 2});
  heading.append("strong").text(listing.name);
  heading.append("span").text(sentences(listing.is_inlined && ", inlined", where && ` · ${where}`));
  if (listing.note)
    heading.append("p").attr("class", "warning").text(listing.note);
  const lines = table.append("tbody").selectAll("tr").data(objectsOf(listing.lines)).enter()
    .append("tr").classed("gap", line => line.gap);
  for (const {key} of columns) {
    const format = value => value ? count(value) : "";
    const column = {key, format, whole: key === "instructions" ? () => whole : null};
    lines.append("td").each(function (line) { fillCell(d3.select(this), column, line); });
  }
  lines.append("td").attr("class", "number").text(line => line.place);
  lines.append("td").attr("class", "code").text(line => line.text);
}

class SourceView {
  constructor() {
    this.choice = d3.select("#source select").on("change", () => this.draw());
    this.listings = d3.select("#source .listings");
  }

  show({annotated, totals}) {
    this.annotated = annotated;
    this.choice.text("").property("hidden", !annotated.length)
      .selectAll("option").data(annotated).enter().append("option")
      .text(({id, instructions}) => `${percent(instructions, totals.instructions)} ${functions[id].name}`);
    const hasSource = ({listings: [first]}) => !first.is_assembly && objectsOf(first.lines).some(line => line.text);
    this.choice.property("selectedIndex", Math.max(annotated.findIndex(hasSource), 0));
    this.draw();
  }

  // Turns to the hottest function that `isWanted`, if the page has its source.
  turnTo(isWanted) {
    const index = this.annotated.findIndex(({id}) => isWanted(functions[id]));
    if (index >= 0) {
      this.choice.property("selectedIndex", index);
      this.draw();
    }
  }

  draw() {
    const annotation = this.annotated[this.choice.property("selectedIndex")];
    this.listings.text(annotation ? "" : "No instruction ran.");
    if (!annotation)
      return;
    const lines = annotation.listings.flatMap(listing => objectsOf(listing.lines));
    const columns = SOURCE_COLUMNS.filter(({key}) => key === "inlined" ? lines.some(line => line[key])
                                                                       : key in lines[0]);
    const table = this.listings.append("table");
    table.append("thead").append("tr").selectAll("th")
      .data([...columns.map(column => column.title), "", ""]).enter().append("th").text(String);
    for (const listing of annotation.listings)
      drawListing(table, listing, columns, annotation.instructions);
    if (annotation.unlisted)
      this.listings.append("p").attr("class", "note")
        .text(`The page leaves out ${plural(annotation.unlisted, "lesser line")}.`);

    const hottest = d3.max(lines, line => line.instructions), box = this.listings.node();
    const row = table.selectAll("tr").filter(line => line?.instructions === hottest).node();
    box.scrollTop = row.offsetTop - box.clientHeight * 2 / 3;
  }
}
