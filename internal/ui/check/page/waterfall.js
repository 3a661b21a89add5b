// One trace's spans on a time line. In a large trace, those that lead to no finding are folded.

const maxIndent = 10;
const unfoldAtOnce = 200;

function track(row, length) {
  const percent = (ms) => `${(100 * ms) / (length || 1)}%`;
  const bar = (className, start, end) => {
    const made = element("span", `bar ${className}`);
    Object.assign(made.style, { left: percent(start), width: percent(end - start) });
    return made;
  };
  const made = element("span", "track", bar(row.added ? "added" : row.kind, row.start, row.end), row.overrun && bar("overrun", row.end - row.overrun, row.end));
  made.title = `${duration(row.start)} to ${duration(row.end)}`;
  return made;
}

// label gives the depth in figures where there is no room to show it.
function label(depth, ...content) {
  const made = element("span", "label", separated([depth > maxIndent && element("small", "muted", `depth ${depth}`), ...content], " "));
  made.style.setProperty("--depth", Math.min(depth, maxIndent));
  return made;
}

function spanRow(row, length, isSought) {
  const billed = row.billed && (row.billed === "0/0" ? "not billed" : `${row.billed} billed`);
  const tokens = [row.tokens && `${row.tokens} tokens`, billed].filter(Boolean).join(", ");
  const made = element(
    "div", isSought ? "row sought" : "row",
    label(
      row.depth, element("span", "span-name", row.name || "(no name)"),
      row.call_id && element("small", "muted", row.call_id),
      tokens && element("small", "muted", tokens),
      row.failed && element("small", "warning", "failed"),
      row.added && tag("added", "added"),
      ...(row.changes ?? []).map((change) => tag("changed", change)),
      ...(row.findings ?? []).map((rule) => tag(report.rules[rule].level, rule)),
    ),
    element("code", "muted", row.id),
    track(row, length),
    element("span", "number muted", duration(row.end - row.start)),
  );
  made.dataset.span = row.id;
  made.tabIndex = -1;
  return made;
}

// showPaths unfolds the rows that are wanted, and those above them.
function showPaths(rows, shown, isWanted) {
  let shownDepth = 0;
  for (let i = rows.length - 1; i >= 0; i--) {
    if (!isWanted(rows[i]) && rows[i].depth >= shownDepth) continue;
    shown[i] = true;
    shownDepth = rows[i].depth;
  }
}

// waterfall returns the section, and a function that takes the keyboard to a span.
function waterfall(title, rows, length, text) {
  const isSought = (row) => text !== "" && wordsOfRow(row).includes(text);
  const shown = rows.map((row) => !row.folded);
  const sought = new Set(rows.filter(isSought).slice(0, unfoldAtOnce));
  showPaths(rows, shown, (row) => sought.has(row));

  function foldRow(from, to) {
    const made = element("div", "row fold", label(rows[from].depth, button("link", `${plural(to - from, "span")} folded`, () => {
      shown.fill(true, from, Math.min(to, from + unfoldAtOnce));
      const drawn = drawRows(from, to);
      made.replaceWith(...drawn);
      drawn[0].focus();
    })));
    return made;
  }

  // A fold holds only spans beneath one parent.
  function drawRows(from, to) {
    const drawn = [];
    for (let i = from, end; i < to; i = end) {
      end = i + 1;
      while (!shown[i] && end < to && !shown[end] && rows[end].depth >= rows[i].depth) end++;
      drawn.push(shown[i] ? spanRow(rows[i], length, isSought(rows[i])) : foldRow(i, end));
    }
    return drawn;
  }

  const body = element("div", "", drawRows(0, rows.length));
  function goTo(id) {
    showPaths(rows, shown, (row) => row.id === id);
    [...fill(body, drawRows(0, rows.length)).children].find((row) => row.dataset.span === id)?.focus();
  }
  return { section: element("section", "waterfall", element("h3", "", title), body), goTo };
}

function legend() {
  const kinds = { agent: "agent", model: "model call", tool: "tool", other: "other", overrun: "after its agent ended", added: "added by repair" };
  return element(
    "div", "legend",
    Object.entries(kinds).map(([kind, text]) => element("span", "", element("span", `bar ${kind}`), text)),
    element("span", "", "tokens are input/output"),
  );
}
