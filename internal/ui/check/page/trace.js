// One trace in full, whatever the filters leave of it.

const outcomeColumn = textColumn(
  "Outcome",
  (call) => call.outcome + (call.failed ? ", failed" : ""),
  (call) => [term(call.outcome, call.outcome, call.outcome === "executed" ? "" : "warning"), call.failed && [", ", term("failed", "failed", "warning")]],
);
const toolColumn = textColumn("Tool", (call) => named(call.name), null, "name");
const callIdColumn = textColumn("Call id", (call) => named(call.id), null, "id");

function findingList(findings, spanLink) {
  const list = element("ul", "findings");
  const errorsFirst = [...findings].sort((a, b) => compare(a.level, b.level));
  return [list, paged(list, errorsFirst, 20, (finding) => element(
    "li", "",
    element("b", finding.level, finding.rule), finding.repaired && element("span", "repaired", " (repaired)"),
    ` ${finding.facts} `, spanLink(finding.span_id),
    element("div", "muted", `Fix: ${report.rules[finding.rule].fix}`),
  ))];
}

function traceBody(trace) {
  const { before, after, length } = trace.waterfalls ?? {};
  const emitted = before && waterfall("As emitted", before, length, searchText());
  const spanLink = (id) => (emitted && id ? button("link", element("code", "", id), () => emitted.goTo(id)) : element("code", "", id));
  const { totals, doubts: doubted } = match(trace, noFilters, "");
  const callColumns = [
    toolColumn, callIdColumn, outcomeColumn, numberColumn("Attempts", (call) => call.attempts),
    textColumn("Span", (call) => call.span_id, (call) => spanLink(call.span_id)),
  ];
  return [
    element("p", "muted", `${plural(totals.spans, "span")} of ${distinct(trace.shares.map((share) => share.service)).join(", ")}`),
    doubted.map((name) => element("p", "warning", doubts[name].tell(doubts[name].count(trace, totals)))),
    trace.findings.length > 0 && findingList(trace.findings, spanLink),
    emitted ? emitted.section : element("p", "muted", "This report is too large to draw every trace without findings. See ", element("code", "", `agentcontract explain --trace ${trace.id}`)),
    after && waterfall("After repair", after, length, searchText()).section,
    !after && trace.findings.length > 0 && element("p", "muted", "Repair changes nothing here."),
    emitted && legend(),
    trace.calls.length > 0 && [element("h3", "", "Tool calls"), table({ columns: callColumns, items: trace.calls, pageSize: 10 })],
  ];
}
