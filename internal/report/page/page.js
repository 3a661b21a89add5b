"use strict";

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("report").textContent);
const rules = JSON.parse(byId("rules").textContent);
const filters = byId("filters").elements;
const verdicts = ["violated", "repaired", "undecided", "warned", "clean"];
const pageSize = 50;

const number = (n) => n.toLocaleString("en-US");
const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const duration = (ms) => (ms >= 10000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms)} ms`);
const named = (name) => name || "(none)";

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function table(headers, rows) {
  const numeric = headers.map((_, i) => typeof rows[0]?.[i] === "number");
  const line = (tag, cells) =>
    element("tr", "", ...cells.map((cell, i) => element(tag, numeric[i] ? "number" : "", typeof cell === "number" ? number(cell) : cell)));
  const body = element("tbody", "");
  for (const row of rows) body.append(line("td", row));
  return element("table", "", element("thead", "", line("th", headers)), body);
}

function filterButton(text, wanted) {
  const button = element("button", "link", text);
  button.addEventListener("click", () => {
    for (const field of filters) field.value = wanted[field.name] ?? "";
    showTraces();
    byId("traces-heading").scrollIntoView();
    byId("traces").querySelector("summary")?.focus({ preventScroll: true });
  });
  return button;
}

function showTotals() {
  const s = report.summary;
  const counts = verdicts.filter((v) => s.verdicts[v]).map((v) => `${number(s.verdicts[v])} ${v}`);
  if (s.verdicts.none) counts.push(`${number(s.verdicts.none)} without a GenAI span`);
  byId("scope").textContent = `${plural(s.traces, "trace")}, ${plural(s.spans, "span")}, ${plural(s.calls, "tool call")}: ${counts.join(", ")}`;
  const card = (title, value, className, note) =>
    element("div", "", title, element("strong", className, number(value)), element("span", "muted", note));
  const against = (plain, once) => `a plain sum gives ${number(plain)}${once ? ` (${(plain / once).toFixed(2)}×)` : ""}`;
  byId("totals").append(
    card("Input tokens, counted once", s.input_tokens, "", against(s.plain_input_tokens, s.input_tokens)),
    card("Output tokens, counted once", s.output_tokens, "", against(s.plain_output_tokens, s.output_tokens)),
    card("Errors", s.errors, s.errors ? "error" : "clean", "the trace misleads"),
    card("Warnings", s.warnings, s.warnings ? "warning" : "clean", "the trace may mislead"),
  );
  byId("caveat").textContent = [
    s.usage_missing && `Tokens are lower bounds: no span has the counts of ${plural(s.usage_missing, "model call")}.`,
    s.usage_uncertain && `Tokens may be wrong: usage_uncertain doubts ${plural(s.usage_uncertain, "count")}.`,
    s.repeated_requests && `Tokens may be too high: ${plural(s.repeated_requests, "model call")} billed in another trace too.`,
  ].filter(Boolean).join(" ");
}

function showUnread() {
  if (!report.unread?.length) return;
  const rows = report.unread.map((u) => [named(u.scope), u.spans, (u.keys ?? []).join(", ")]);
  byId("unread").append(element("h2", "warning", "Spans that look like GenAI, but were not read"), table(["Scope", "Spans", "Keys"], rows));
}

function groupTable(title, groups, label) {
  return table(
    [title, "Traces", "Calls", "Input tokens", "Output tokens", "Plain input sum", "Errors", "Warnings"],
    groups.map((g) => [label(named(g.name)), g.traces, g.calls, g.input_tokens, g.output_tokens, g.plain_input_tokens, g.errors, g.warnings]),
  );
}

function showGroups() {
  byId("services").append(groupTable("Service", report.services, (service) => filterButton(service, { service })));
  if (!report.by) return;
  const section = byId("grouped");
  section.hidden = false;
  section.querySelector("h2").textContent = `By ${report.by}`;
  section.querySelector("div").append(groupTable(report.by, report.groups, (name) => name));
}

function showFindings() {
  const seen = new Map();
  for (const finding of report.traces.flatMap((trace) => trace.findings)) {
    const key = `${finding.rule} ${finding.service}`;
    if (!seen.has(key)) seen.set(key, { ...finding, count: 0, cured: 0 });
    seen.get(key).count++;
    seen.get(key).cured += finding.repaired;
  }
  const sorted = [...seen.values()].sort((a, b) => a.level.localeCompare(b.level) || b.count - a.count);
  const rows = sorted.map(({ rule, level, service, count, cured }) => [
    element("span", level, level),
    filterButton(rule, { rule, service: named(service) }),
    named(service),
    count,
    cured,
    rules.find((known) => known.name === rule).fix,
  ]);
  byId("findings").append(rows.length ? table(["Level", "Rule", "Service", "Found", "Repaired", "Fix"], rows) : "No findings.");
  return [...new Set(sorted.map((finding) => finding.rule))];
}

function waterfall(title, { rows, omitted }, length) {
  const percent = (ms) => `${(100 * ms) / (length || 1)}%`;
  const bar = (className, start, end) => {
    const made = element("span", `bar ${className}`);
    Object.assign(made.style, { left: percent(start), width: percent(end - start) });
    return made;
  };
  const tag = (className) => (text) => element("small", `tag ${className}`, text);
  const lines = rows.map((row) => {
    const label = element(
      "span", "", row.name || "(no name)",
      row.call_id && element("small", "muted", row.call_id),
      row.tokens && element("small", "muted", `${row.tokens} tokens`),
      row.failed && element("small", "warning", "failed"),
      row.added && tag("added")("added"),
      ...(row.changes ?? []).map(tag("changed")),
      ...(row.findings ?? []).map(tag("error")),
    );
    label.style.paddingLeft = `${Math.min(row.depth, 14)}rem`;
    const track = element(
      "span", "track",
      bar(row.added ? "added" : row.kind, row.start, row.end),
      row.overrun && bar("overrun", row.end - row.overrun, row.end),
    );
    track.title = `${duration(row.start)} to ${duration(row.end)}`;
    return element("div", "row", label, track, element("span", "number muted", duration(row.end - row.start)));
  });
  return element("section", "waterfall", element("h3", "", title), ...lines, omitted && element("p", "muted", `and ${plural(omitted, "more span")}`));
}

function legend() {
  const kinds = { agent: "agent", model: "model call", tool: "tool", other: "other", overrun: "after its agent ended", added: "added by repair" };
  return element("div", "legend", ...Object.entries(kinds).map(([kind, text]) => element("span", "", element("span", `bar ${kind}`), text)));
}

function traceBody(trace) {
  const findings = element("ul", "");
  for (const f of trace.findings) {
    findings.append(element("li", "", element("b", f.level, f.rule), f.repaired && element("span", "repaired", " (repaired)"), ` ${f.message}`));
  }
  const body = element("div", "", element("p", "muted", `Started ${trace.start}`), findings);
  if (trace.waterfalls) {
    const { before, after, length } = trace.waterfalls;
    body.append(
      waterfall("As emitted", before, length),
      after ? waterfall("After repair", after, length) : element("p", "muted", "Repair changes nothing here."),
      legend(),
    );
  }
  if (trace.calls.length) {
    const rows = trace.calls.map((c) => [named(c.name), named(c.id), c.outcome + (c.failed ? ", failed" : ""), c.attempts]);
    body.append(element("h3", "", "Tool calls"), element("div", "scroll", table(["Tool", "Id", "Outcome", "Attempts"], rows)));
  }
  return body;
}

function traceEntry(trace) {
  const entry = element("details", "", element(
    "summary", "",
    element("b", trace.verdict, trace.verdict),
    element("span", "", named(trace.name)),
    element("span", "muted", named(trace.service)),
    element("code", "muted", trace.trace_id),
    element("span", "muted", `${number(trace.input_tokens)}/${number(trace.output_tokens)} tokens`),
    element("span", "", [...new Set(trace.findings.map((f) => f.rule))].join(", ")),
  ));
  entry.addEventListener("toggle", () => entry.append(traceBody(trace)), { once: true });
  return entry;
}

function matches(trace) {
  const [verdict, service, rule] = [filters.verdict.value, filters.service.value, filters.rule.value];
  const text = filters.text.value.trim().toLowerCase();
  const inService = (name) => !service || named(name) === service;
  return (
    (!verdict || trace.verdict === verdict) &&
    (trace.findings.some((f) => (!rule || f.rule === rule) && inService(f.service)) || (!rule && inService(trace.service))) &&
    (!text || [trace.trace_id, trace.name, ...trace.calls.map((c) => c.name)].some((word) => word.toLowerCase().includes(text)))
  );
}

let matching = [];

function showTraces() {
  matching = report.traces.filter(matches);
  byId("traces").replaceChildren();
  showMore();
}

function showMore() {
  const list = byId("traces");
  const entries = matching.slice(list.childElementCount, list.childElementCount + pageSize).map(traceEntry);
  list.append(...entries);
  byId("count").textContent = `Showing ${number(list.childElementCount)} of ${plural(matching.length, "trace")}, the worst first`;
  byId("more").hidden = list.childElementCount === matching.length;
  return entries;
}

function offer(select, values) {
  select.append(new Option("All", ""));
  for (const value of values) select.append(new Option(value, value));
}

report.traces.sort((a, b) => verdicts.indexOf(a.verdict) - verdicts.indexOf(b.verdict));
showTotals();
showUnread();
showGroups();
offer(filters.rule, showFindings());
offer(filters.verdict, verdicts.filter((verdict) => report.summary.verdicts[verdict]));
offer(filters.service, report.services.map((service) => named(service.name)));
byId("filters").addEventListener("input", showTraces);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", () => showMore()[0].firstChild.focus());
showTraces();
byId("traces").firstChild?.toggleAttribute("open");
