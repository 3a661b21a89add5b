// What the filters leave, and its totals.

const summed = [
  "spans", "input_tokens", "output_tokens", "plain_input_tokens", "plain_output_tokens",
  "usage_missing", "usage_uncertain", "unpriced_requests", "cost_uncertain",
];

function newTotals() {
  const totals = { traces: 0, calls: 0, errors: 0, warnings: 0, cost: null };
  for (const field of summed) totals[field] = 0;
  return totals;
}

// addUp returns the totals of some matches, for each key that their shares have.
function addUp(matches, keyOf) {
  const byKey = new Map();
  for (const { shares, calls, findings } of matches) {
    const of = (share) => byKey.get(keyOf(share));
    for (const key of new Set(shares.map(keyOf))) {
      if (!byKey.has(key)) byKey.set(key, Object.assign(newTotals(), { key }));
      byKey.get(key).traces++;
    }
    for (const share of shares) {
      const totals = of(share);
      for (const field of summed) totals[field] += share[field] ?? 0;
      if (share.cost) totals.cost = (totals.cost ?? 0n) + parseCost(share.cost);
    }
    for (const call of calls) of(call.share).calls++;
    for (const finding of findings) if (!finding.repaired) of(finding.share)[`${finding.level}s`]++;
  }
  return [...byKey.values()];
}

const totalOf = (matches) => addUp(matches, () => "")[0] ?? newTotals();
const searchText = () => state.text.trim().toLowerCase();
const wordsOfRow = (row) => `${row.name}\n${row.id}\n${row.call_id ?? ""}`.toLowerCase();
const wordsOfCall = (call) => `${call.name}\n${call.id}\n${call.span_id}`.toLowerCase();
const hasOutcome = (call, outcome) => (outcome === "failed" ? call.failed : call.outcome === outcome);

function wordsOfTrace(trace) {
  const { before = [], after = [] } = trace.waterfalls ?? {};
  trace.words ??= [
    trace.id, trace.name, trace.span_names ?? [], trace.shares.map((share) => [share.service, share.values ?? []]),
    before.map(wordsOfRow), after.filter((row) => row.added).map(wordsOfRow), trace.calls.map(wordsOfCall),
    trace.findings.map((finding) => finding.rule),
  ].flat(Infinity).join("\n").toLowerCase();
  return trace.words;
}

// match returns what the filters leave of a trace, or nothing.
function match(trace, { service, group, verdict, rule, outcome, doubt }, text) {
  if ((verdict && trace.verdict !== verdict) || (text && !wordsOfTrace(trace).includes(text))) return null;
  const chosen = (share) => (!service || share.service === service) && (!group || share.group === group);
  // A search that names some of the trace's calls is a search for those.
  const sought = text ? trace.calls.filter((call) => wordsOfCall(call).includes(text)) : [];
  const left = {
    trace,
    shares: trace.shares.filter(chosen),
    findings: trace.findings.filter((finding) => chosen(finding.share) && (!rule || finding.rule === rule)),
    calls: (sought.length ? sought : trace.calls).filter((call) => chosen(call.share) && (!outcome || hasOutcome(call, outcome))),
  };
  if (!left.shares.length || (rule && !left.findings.length) || (outcome && !left.calls.length)) return null;
  left.totals = totalOf([left]);
  left.doubts = Object.keys(doubts).filter((name) => doubts[name].count(trace, left.totals));
  return !doubt || left.doubts.includes(doubt) ? left : null;
}

const select = (filters, text) => report.traces.map((trace) => match(trace, filters, text)).filter(Boolean);
