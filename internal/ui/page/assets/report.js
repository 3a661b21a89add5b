// The address holds the whole view: the filters, the list, its order and the open trace.
// The page has every row already, so this only hides, shows and sorts.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T[]}
 */
function all(selector, type, within = document) {
  return [...within.querySelectorAll(selector)].flatMap((element) => (element instanceof type ? [element] : []));
}

const form = all("#filters", HTMLFormElement)[0];
const overview = all("#overview", HTMLElement)[0];
const tabs = all("#lists button", HTMLButtonElement);
const inputs = all("input, select", Element, form).filter(
  (input) => input instanceof HTMLInputElement || input instanceof HTMLSelectElement,
);
const filterNames = ["service", "rule", "doubt", "verdict", "outcome"];

/** @returns {URLSearchParams} */
function currentView() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * Takes off what an id is often pasted with: quotes, dashes, 0x, or the rest of a traceparent header.
 * @param {string} text
 * @returns {string}
 */
function asID(text) {
  const bare = text.replace(/^[\s"'`“”‘’]+|[\s"'`“”‘’]+$/g, "");
  return bare.match(/^\w\w-(\w{32})-\w{16}-\w\w$/)?.[1] ?? bare.replace(/^0x/, "").replaceAll("-", "");
}

/**
 * @param {HTMLTableRowElement} row
 * @param {URLSearchParams} view
 * @returns {boolean}
 */
function passes(row, view) {
  const tags = (row.dataset.tags ?? "").split("\n");
  const isChosen = filterNames.every(
    (name) => !view.has(name) || view.getAll(name).some((value) => tags.includes(`${name}=${value}`)),
  );
  const sought = (view.get("text") ?? "").trim().toLowerCase();
  const names = tags.filter((tag) => tag.startsWith("text=")).map((tag) => tag.slice("text=".length));
  const text = [row.textContent, ...names].join("\n").toLowerCase();
  return isChosen && (text.includes(sought) || (asID(sought) !== "" && text.includes(asID(sought))));
}

/**
 * @param {HTMLElement} section
 * @param {string | null} order A column's number, after a minus sign for the largest first.
 */
function sort(section, order) {
  const body = all("tbody", HTMLTableSectionElement, section)[0];
  if (!body || (section.dataset.order ?? "") === (order ?? "")) {
    return;
  }
  section.dataset.order = order ?? "";
  const headers = all("th", HTMLTableCellElement, section);
  const column = Math.abs(Number(order)) - 1;
  const sign = Number(order) < 0 ? -1 : 1;
  /** @param {HTMLTableRowElement} row */
  const key = (row) => {
    const cell = row.cells[column];
    const text = cell?.dataset.value ?? cell?.textContent ?? "";
    return headers[column]?.classList.contains("number") ? Number(text) || 0 : text;
  };
  const rows = [...body.rows].sort((a, b) => {
    const [x, y] = [key(a), key(b)];
    return sign * (Number(x > y) - Number(x < y)) || Number(a.dataset.position) - Number(b.dataset.position);
  });
  body.append(...rows);
  headers.forEach((header, i) => {
    header.ariaSort = i === column ? (sign < 0 ? "descending" : "ascending") : null;
  });
}

/** @param {URLSearchParams} view */
function showOverview(view) {
  for (const input of inputs) {
    if (input instanceof HTMLInputElement && input.type === "checkbox") {
      input.checked = view.getAll(input.name).includes(input.value);
    } else if (input.value !== (view.get(input.name) ?? "")) {
      input.value = view.get(input.name) ?? "";
    }
  }
  for (const section of all("[data-table]", HTMLElement, overview)) {
    const name = section.dataset.table;
    sort(section, view.get(`order-${name}`));
    const tab = tabs.find((button) => button.value === name);
    if (!tab) {
      continue;
    }
    section.hidden = name !== (view.get("list") ?? tabs[0].value);
    tab.ariaCurrent = section.hidden ? null : "page";
    const rows = section.hidden ? [] : all("tbody tr", HTMLTableRowElement, section);
    for (const row of rows) {
      row.hidden = !passes(row, view);
    }
    if (!section.hidden) {
      const shown = rows.filter((row) => !row.hidden).length;
      all("#shown", HTMLElement)[0].textContent = `${shown} of the ${rows.length} listed`;
    }
  }
}

/**
 * Opens the folds around an element, and moves the focus to it.
 * @param {HTMLElement | null | undefined} element
 */
function reveal(element) {
  for (let fold = element?.closest("details"); fold; fold = fold.parentElement?.closest("details")) {
    fold.open = true;
  }
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "center" });
}

/** @param {boolean} moveFocus */
function show(moveFocus) {
  const view = currentView();
  const run = document.getElementById(`t-${view.get("trace")}`);
  for (const article of all("article", HTMLElement)) {
    article.hidden = article !== run;
  }
  overview.hidden = run !== null;
  showOverview(view);
  if (!moveFocus) {
    return;
  }
  const left = document.getElementById(history.state?.focus ?? "");
  const sought = document.getElementById(view.get("at") ?? "");
  reveal(left ?? sought ?? (run && all("h1", HTMLElement, run)[0]));
}

let focusIDs = 0;

/**
 * Goes to a view. Back then returns to the element that has the focus.
 * @param {URLSearchParams} view
 * @param {boolean} moveFocus
 */
function go(view, moveFocus) {
  const focused = document.activeElement;
  if (focused && focused !== document.body) {
    focused.id ||= `focus-${focusIDs++}`;
    history.replaceState({ focus: focused.id }, "");
  }
  history.pushState(null, "", `#${view}`);
  show(moveFocus);
}

/** @param {HTMLAnchorElement} link */
function follow(link) {
  const target = link.hash.slice(1);
  const asked = new URLSearchParams(target.includes("=") ? target : { at: target });
  // A link to a list starts afresh. One to a trace or a span keeps the filters, to come back to.
  const view = asked.has("list") ? new URLSearchParams() : currentView();
  view.delete("at");
  for (const [name, value] of asked) {
    view.set(name, value);
  }
  link.focus();
  go(view, true);
  if (asked.has("list")) {
    reveal(tabs.find((tab) => tab.value === asked.get("list")));
  }
}

/** @param {Iterable<[string, FormDataEntryValue]>} chosen */
function filter(chosen) {
  const view = currentView();
  for (const name of ["text", ...filterNames]) {
    view.delete(name);
  }
  for (const [name, value] of chosen) {
    if (value !== "") {
      view.append(name, String(value));
    }
  }
  history.replaceState(null, "", `#${view}`);
  show(false);
}

/**
 * @param {HTMLElement} section
 * @param {HTMLTableCellElement} header
 */
function makeSortable(section, header) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  header.append(button);
  button.addEventListener("click", () => {
    const view = currentView();
    const name = `order-${section.dataset.table}`;
    const first = (header.cellIndex + 1) * (header.classList.contains("number") ? -1 : 1);
    view.set(name, String(view.get(name) === String(first) ? -first : first));
    go(view, false);
  });
}

/** @param {HTMLButtonElement} button */
function closeRun(button) {
  const view = currentView();
  const opener = all("a", HTMLAnchorElement, overview).find(
    (link) => link.hash.includes(`trace=${view.get("trace")}`) && !link.closest("[data-table][hidden]"),
  );
  view.delete("trace");
  view.delete("at");
  button.focus();
  go(view, false);
  reveal(opener);
}

for (const section of all("[data-table]", HTMLElement, overview)) {
  all("tbody tr", HTMLElement, section).forEach((row, i) => {
    row.dataset.position = String(i);
  });
  for (const header of all("th", HTMLTableCellElement, section)) {
    makeSortable(section, header);
  }
}
for (const tab of tabs) {
  tab.addEventListener("click", () => {
    const view = currentView();
    view.set("list", tab.value);
    go(view, false);
  });
}
document.addEventListener("click", (event) => {
  const target = event.target instanceof Element ? event.target.closest("a[href^='#'], button.back") : null;
  if (target instanceof HTMLButtonElement) {
    closeRun(target);
  } else if (target instanceof HTMLAnchorElement && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    follow(target);
  }
});
form.addEventListener("input", () => filter(new FormData(form)));
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => filter([]));
addEventListener("popstate", () => show(true));
history.scrollRestoration = "manual";
show(true);
