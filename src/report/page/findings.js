// findings.js: crashes, and what `check` and `races` found, or why they did not look.
"use strict";

function drawStack(parent, {label, frames}) {
  const part = parent.append("div");
  part.append("h3").text(label);
  const lines = part.append("ol").selectAll("li").data(frames).enter().append("li");
  lines.append("code").text(frame => frame.function);
  lines.append("span").attr("class", "note").text(frame => frame.place);
}

function showFindings(scope) {
  const findings = data.findings.filter(({threads}) => threads.some(thread => scopeHas(scope, thread)));
  const items = d3.select("#findings .list").text("").selectAll("details").data(findings).enter()
    .append("details").property("open", (_, index) => index === 0);
  const summaries = items.append("summary");
  summaries.append("strong").text(finding => finding.kind);
  summaries.append("span").text(finding => finding.message);
  summaries.append("span").attr("class", "note").text(finding => finding.place || "");
  items.append("div").attr("class", "stacks").each(function ({stacks}) {
    for (const stack of stacks)
      drawStack(d3.select(this), stack);
  });

  const elsewhere = data.findings.length - findings.length;
  const verdicts = [...data.verdicts, elsewhere && `The filter hides ${plural(elsewhere, "finding")}.`];
  d3.select("#findings").classed("alarming", findings.length)
    .select(".verdicts").text("").selectAll("li").data(verdicts.filter(Boolean)).enter()
    .append("li").text(String);
}
