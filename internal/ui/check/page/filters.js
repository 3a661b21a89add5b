// The form of filters.

const fields = byId("filters").elements;

function offer(name, values, label = (value) => value) {
  for (const value of ["", ...values]) fields[name].add(new Option(value ? label(value) : "All", value));
  fields[name].parentElement.hidden = values.length === 0;
}

function setUpFilters() {
  const all = select(noFilters, "");
  const found = (valuesOf) => distinct(all.flatMap(valuesOf)).sort();
  offer("service", found((m) => m.shares.map((share) => share.service)));
  offer("group", report.by.length ? found((m) => m.shares.map((share) => share.group)) : [], groupName);
  offer("verdict", verdicts.filter((verdict) => all.some((m) => m.trace.verdict === verdict)), verdictName);
  offer("rule", found((m) => m.findings.map((finding) => finding.rule)));
  offer("outcome", [...outcomes, "failed"]);
  offer("doubt", found((m) => m.doubts), (name) => doubts[name].label);
  byId("group-title").textContent = report.by.join(" · ");

  let typing = false;
  byId("filters").addEventListener("input", ({ target: { name, value } }) => {
    // Going back undoes a whole search, and not a letter of it.
    choose({ [name]: value, ...(name === "outcome" && value && { view: "calls" }) }, !(typing && name === "text"));
    typing = name === "text";
  });
  byId("filters").addEventListener("focusout", () => (typing = false));
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("clear").addEventListener("click", () => isFiltered() && choose(noFilters));
}

function drawFilters() {
  for (const name of filterNames) {
    const [field, value] = [fields[name], state[name]];
    if (field.value !== value) field.value = value;
    // An address from another report may name what this one lacks. It must be plain why nothing matches.
    if (field.options && field.value !== value) field.add(new Option(value, value, false, true));
    if (value) field.parentElement.hidden = false;
    field.classList.toggle("set", value !== "");
  }
  byId("clear").ariaDisabled = String(!isFiltered());
}
