// The lists beneath the totals: traces, tool calls, findings, services and groups.

const servicesOf = (m) => distinct(m.shares.map((share) => share.service)).join(", ");
const openTraces = () => (state.open ? state.open.split(",") : []);

const billColumns = (totalsOf) => [
  numberColumn("Input", (item) => totalsOf(item).input_tokens),
  numberColumn("Output", (item) => totalsOf(item).output_tokens),
  ...(isPriced ? [costColumn(totalsOf)] : []),
];

function traceTable(matches) {
  const rulesOf = (m) => distinct(m.findings.map((finding) => finding.rule));
  const styleOf = (m, rule) => (m.findings.some((f) => f.rule === rule && !f.repaired) ? report.rules[rule].level : "repaired");
  const tags = (m) => separated([...rulesOf(m).map((rule) => tag(styleOf(m, rule), rule)), ...m.doubts.map((name) => tag("muted", doubts[name].label))], " ");
  const columns = [
    textColumn("Trace", (m) => named(m.trace.name), (m) => [element("button", "opener", named(m.trace.name)), element("code", "muted", m.trace.id)], "name"),
    textColumn("Verdict", (m) => `${verdicts.indexOf(m.trace.verdict)}`, (m) => element("b", m.trace.verdict, verdictName(m.trace.verdict)), "short bare"),
    textColumn("Service", servicesOf, null, "bare"),
    textColumn("Start (UTC)", (m) => moment(m.trace.start), null, "short bare"),
    ...billColumns((m) => m.totals),
    textColumn("Findings", (m) => rulesOf(m).join(), tags, "long bare"),
  ];
  function draw({ trace }, row) {
    const [opener, cell] = [row.querySelector(".opener"), element("td")];
    const body = element("tr", "detail", cell);
    cell.colSpan = columns.length;
    const show = (isOpen) => {
      if (isOpen && !cell.firstChild) fill(cell, traceBody(trace));
      [body.hidden, opener.ariaExpanded] = [!isOpen, String(isOpen)];
    };
    opener.addEventListener("click", () => {
      show(body.hidden);
      remember({ open: openTraces().filter((id) => id !== trace.id).concat(body.hidden ? [] : trace.id).join() });
    });
    show(matches.length === 1 || openTraces().includes(trace.id));
    return [row, body];
  }
  return table({ name: "traces", columns, items: matches, order: "Verdict", draw: (m) => draw(m, tableRow(columns, m)) });
}

function callTable(calls) {
  const toTrace = ({ trace }) => link(element("code", "", trace.id), { ...noFilters, text: trace.id, view: "" });
  const columns = [
    toolColumn, outcomeColumn, callIdColumn, numberColumn("Attempts", (call) => call.attempts),
    textColumn("Service", (call) => call.share.service),
    textColumn("Start (UTC)", (call) => moment(call.start), null, "short bare"),
    textColumn("Trace", (call) => call.trace.id, toTrace, "long"),
  ];
  return table({ name: "calls", columns, items: calls });
}

const maxServicesNamed = 8;

function findingTable(findings) {
  const items = distinct(findings.map((finding) => finding.rule)).map((rule) => {
    const found = findings.filter((finding) => finding.rule === rule);
    const services = [...countBy(found, (finding) => finding.share.service)].sort(([, a], [, b]) => b - a);
    return { ...report.rules[rule], rule, services, found: found.length, repaired: found.filter((finding) => finding.repaired).length };
  });
  const serviceLinks = ({ rule, services }) => [
    services.slice(0, maxServicesNamed).map(([service, n]) => element("div", "", link(service, { rule, service, view: "" }), ` ${number(n)}`)),
    services.length > maxServicesNamed && `and ${number(services.length - maxServicesNamed)} more`,
  ];
  const columns = [
    textColumn("Rule", ({ rule }) => rule, ({ rule }) => link(rule, { rule, view: "" }), "name"),
    textColumn("Level", ({ level }) => level, ({ level }) => term(level, level, level), "short bare"),
    numberColumn("Found", ({ found }) => found),
    numberColumn("Repaired", ({ repaired }) => repaired),
    textColumn("Meaning", ({ when }) => when, ({ when, fix }) => [sentence(when), element("div", "muted", `Fix: ${fix}`)], "long bare"),
    textColumn("Services", ({ services }) => services[0][0], serviceLinks, "list bare"),
  ];
  return table({ name: "findings", columns, items: items.sort((a, b) => b.found - a.found), order: "Level" });
}

function totalsTable(filter, title, nameOf, items) {
  const field = (heading, name) => numberColumn(heading, (totals) => totals[name]);
  const columns = [
    textColumn(title, ({ key }) => nameOf(key), ({ key }) => link(nameOf(key), { [filter]: key, view: "" }), "name"),
    field("Traces", "traces"), field("Tool calls", "calls"), ...billColumns((totals) => totals),
    field("Plain input sum", "plain_input_tokens"), field("Errors", "errors"), field("Warnings", "warnings"),
  ];
  return table({ name: filter, columns, items, order: "-Input" });
}

// Each view lists the items that it finds in the matches.
const views = [
  { name: "", title: "Traces", items: (matches) => matches, draw: traceTable },
  { name: "calls", title: "Tool calls", items: (matches) => matches.flatMap((m) => m.calls), draw: callTable },
  { name: "findings", title: "Findings", items: (matches) => matches.flatMap((m) => m.findings), draw: findingTable },
  {
    name: "services", title: "Services",
    items: (matches) => addUp(matches, (share) => share.service),
    draw: (items) => totalsTable("service", "Service", named, items),
  },
  report.by.length > 0 && {
    name: "groups", title: `By ${report.by.join(", ")}`,
    items: (matches) => addUp(matches, (share) => share.group),
    draw: (items) => totalsTable("group", report.by.join(" · "), groupName, items),
  },
].filter(Boolean);

function drawViews(matches) {
  const current = views.find((view) => view.name === state.view) ?? views[0];
  fill(byId("views"), views.map((view) => {
    const items = view.items(matches);
    const tab = link([view.title, " ", element("span", "muted", number(items.length))], { view: view.name });
    tab.className = "tab";
    if (view === current) {
      tab.ariaCurrent = "true";
      const none = element("p", "empty muted", isFiltered() ? ["Nothing matches these filters. ", link("Clear them", noFilters)] : "There are none.");
      fill(byId("view"), items.length ? view.draw(items) : none);
    }
    return tab;
  }));
}
