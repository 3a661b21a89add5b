// Money. Amounts are whole numbers of the smallest decimal place in the report, so that sums are exact.

const isPriced = report.unpriced !== undefined;
const costPlaces = report.traces.flatMap((trace) => trace.shares).reduce((most, { cost }) => Math.max(most, cost?.split(".")[1]?.length ?? 0), 4);

function parseCost(text) {
  const [whole, fraction = ""] = text.split(".");
  return BigInt(whole + fraction.padEnd(costPlaces, "0"));
}

function dollars(amount, places) {
  const unit = 10n ** BigInt(costPlaces - places);
  const rounded = (amount + unit / 2n) / unit;
  if (amount > 0n && rounded === 0n) return `< ${dollars(unit, places)}`;
  const digits = String(rounded).padStart(places + 1, "0");
  return `$${number(BigInt(digits.slice(0, -places)))}.${digits.slice(-places)}`;
}

// costOf is rounded, and has the exact amount as its title. A cost is null where nothing was priced.
function costOf({ cost, unpriced_requests: unpriced }, places = 4) {
  if (cost === null) return element("span", unpriced ? "warning" : "muted", unpriced ? "no price" : "–");
  const made = element("span", "", unpriced > 0 && element("span", "warning", "≥ "), dollars(cost, places));
  made.title = dollars(cost, costPlaces).replace(/\.?0*$/, "");
  return made;
}

const costColumn = (totalsOf) => numberColumn("Cost", (item) => totalsOf(item).cost ?? -1n, (item) => costOf(totalsOf(item)));

function unpricedTable() {
  const columns = [
    textColumn("Model", (u) => named(u.model), null, "name"),
    textColumn("Provider", (u) => named(u.provider)),
    numberColumn("Requests", (u) => u.requests),
    textColumn("Reason", (u) => u.reason, null, "long"),
  ];
  return [
    element("h2", "", "Requests without a price, in the whole input"),
    element("p", "muted", "They are in no cost. To price them, add a file with their rates to --prices."),
    table({ columns, items: report.unpriced, pageSize: 10 }),
  ];
}
