function draw() {
  const matches = select(state, searchText());
  drawFilters();
  drawTotals(matches);
  drawViews(matches);
}

if (report.unread.length) fill(byId("unread"), unreadTable());
if (report.unpriced?.length) fill(byId("unpriced"), unpricedTable());
const undrawn = report.traces.filter((trace) => !trace.waterfalls).length;
if (undrawn) fill(byId("undrawn"), `To keep this file small, it lacks the waterfall and span ids of ${plural(undrawn, "trace")} without findings.`);
setUpFilters();
addEventListener("popstate", () => {
  state = readState();
  draw();
});
draw();
