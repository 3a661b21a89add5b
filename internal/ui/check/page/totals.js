// The totals of what the filters leave, and the doubts about them.

function drawScope(matches, totals) {
  // The summary also counts the traces that are not listed, since nothing in them looks like GenAI.
  const { traces, spans, calls } = isFiltered() ? totals : report.summary;
  const counts = isFiltered() ? countBy(matches, (m) => m.trace.verdict) : new Map(Object.entries(report.summary.verdicts));
  const words = verdicts.filter((v) => counts.has(v)).map((v) => term(v, `${number(counts.get(v))} ${verdictName(v)}`, v));
  fill(
    byId("scope"),
    isFiltered() && `${number(traces)} of `,
    `${plural(report.summary.traces, "trace")}, ${plural(spans, "span")}, ${plural(calls, "tool call")}`,
    words.length > 0 && [": ", separated(words, ", ")],
  );
}

function card(id, title, value, className, ...note) {
  const made = element("div", "", element("span", "", title), element("strong", className, value), element("span", "muted", note));
  made.id = id;
  return made;
}

function drawCards(matches, totals) {
  const tokens = (id, title, once, plain) => card(
    id, [`${title}, `, term("billed")], number(once), "",
    term("plain sum"), ` ${number(plain)}`, once > 0 && ` (${(plain / once).toFixed(2)}×)`,
  );
  const calls = matches.flatMap((m) => m.calls);
  const notExecuted = [...outcomes.slice(1), "failed"].map((outcome) => {
    const n = calls.filter((call) => hasOutcome(call, outcome)).length;
    return n > 0 && link(`${number(n)} ${outcome}`, { outcome, view: "calls" });
  }).filter(Boolean);
  fill(
    byId("totals"),
    tokens("input", "Input tokens", totals.input_tokens, totals.plain_input_tokens),
    tokens("output", "Output tokens", totals.output_tokens, totals.plain_output_tokens),
    isPriced && card("cost", term("cost", "Cost"), costOf(totals, totals.cost >= parseCost("10") ? 2 : 4), "",
      totals.unpriced_requests ? `${plural(totals.unpriced_requests, "request")} unpriced` : "US dollars"),
    card("errors", term("error", "Errors"), number(totals.errors), totals.errors ? "error" : "",
      term("warning", plural(totals.warnings, "warning"), totals.warnings ? "warning" : "")),
    card("calls", "Tool calls", number(totals.calls), "", notExecuted.length ? separated(notExecuted, ", ") : calls.length > 0 && "all executed"),
  );
}

function drawDoubts(matches) {
  const items = Object.entries(doubts).map(([name, doubt]) => {
    const doubted = matches.filter((m) => m.doubts.includes(name));
    const n = doubted.reduce((sum, m) => sum + doubt.count(m.trace, m.totals), 0);
    return n > 0 && element("li", "", doubt.tell(n), " ", link(`Show ${plural(doubted.length, "trace")}`, { doubt: name, view: "" }));
  }).filter(Boolean);
  fill(byId("doubts"), element("b", "", term("doubt", "Doubts")), element("ul", "", items)).hidden = items.length === 0;
}

function drawTotals(matches) {
  const totals = totalOf(matches);
  drawScope(matches, totals);
  drawCards(matches, totals);
  drawDoubts(matches);
}

function unreadTable() {
  const columns = [
    textColumn("Scope", (u) => named(u.scope), null, "name"),
    numberColumn("Spans", (u) => u.spans),
    textColumn("Attribute keys", (u) => u.keys.join(", ") || "none: known by their names or events", null, "long"),
  ];
  return [
    element("h2", "", term("unread", "Unread spans"), " in the whole input"),
    element("p", "muted", "They look like model calls or tools, and are in no total. To read them, declare their keys under dialects in --config."),
    table({ columns, items: report.unread, pageSize: 10 }),
  ];
}
