// The report's data, with the links between its parts.

const report = JSON.parse(byId("report").textContent);
const verdicts = ["violated", "repaired", "undecided", "warned", "none", "clean"];
const outcomes = ["executed", "rejected", "cancelled", "expired", "unresolved", "unknown"];
const verdictName = (verdict) => (verdict === "none" ? "not checked" : verdict);

for (const trace of report.traces) {
  trace.start = Date.parse(trace.start);
  for (const share of trace.shares) {
    share.service = named(share.service);
    share.group = JSON.stringify(share.values ?? []);
  }
  for (const item of [...trace.calls, ...trace.findings]) {
    item.trace = trace;
    item.share = trace.shares[item.share];
  }
}

const groupName = (group) => JSON.parse(group).map(named).join(" · ");

// Each doubt is a reason why totals may be wrong. count takes a trace and the totals of its chosen spans.
const doubts = {
  missing: {
    label: "tokens missing",
    count: (_, totals) => totals.usage_missing,
    tell: (n) => `Totals are too low: no span has the token counts of ${plural(n, "model call")}.`,
  },
  uncertain: {
    label: "tokens uncertain",
    count: (_, totals) => totals.usage_uncertain,
    tell: (n) => `Totals may be wrong: usage_uncertain doubts ${plural(n, "token count")}.`,
  },
  repeated: {
    label: "may be billed twice",
    count: (trace) => trace.repeated_requests ?? 0,
    tell: (n) => `Totals may be too high: another trace also bills ${plural(n, "model call")}.`,
  },
  unread: {
    label: "unread spans",
    count: (trace) => trace.unread_spans ?? 0,
    tell: (n) => `Totals may be too low: they leave out ${plural(n, "unread span")}.`,
  },
  incomplete: {
    label: "incomplete",
    count: (trace) => (trace.incomplete ? 1 : 0),
    tell: (n) => `Totals may be too low: part of ${plural(n, "trace")} is missing.`,
  },
  unpriced: {
    label: "no price",
    count: (_, totals) => totals.unpriced_requests,
    tell: (n) => `The cost leaves out ${plural(n, "request")} without a price.`,
  },
  tiered: {
    label: "cost uncertain",
    count: (_, totals) => totals.cost_uncertain,
    tell: (n) => `The cost may be wrong: ${plural(n, "total")} priced as one long request, for lack of its model calls.`,
  },
};
