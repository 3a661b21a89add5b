// Elements. Text from traces only ever becomes a text node or an attribute's value.

const byId = (id) => document.getElementById(id);

// Children may be lists, and those that are empty or false are left out.
function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) parent.append(child);
  return parent;
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  return fill(made, children);
}

function button(className, content, onClick) {
  const made = element("button", className, content);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

const separated = (items, separator) => items.filter(Boolean).map((item, i) => [i > 0 && separator, item]);
const tag = (className, text) => element("small", `tag ${className}`, text);

// term is a word that shows its entry in the glossary when pressed.
function term(key, text = key, className = "") {
  const entry = byId("glossary").querySelector(`[data-term="${key}"]`);
  const made = button(`term ${className}`, text, () => fill(byId("definition"), [...entry.cloneNode(true).children]));
  made.popoverTargetElement = byId("definition");
  made.popoverTargetAction = "show";
  made.title = entry.lastElementChild.textContent;
  return made;
}

// paged draws a long list a page at a time, and returns the button that draws the next.
function paged(parent, items, pageSize, draw) {
  let drawn = 0;
  const more = button("more", "", () => {
    const last = parent.lastElementChild;
    drawPage();
    const first = last.nextElementSibling;
    first.tabIndex = -1;
    first.focus();
  });
  function drawPage() {
    parent.append(...items.slice(drawn, drawn + pageSize).flatMap(draw));
    drawn = Math.min(items.length, drawn + pageSize);
    more.textContent = `Show more (${number(drawn)} of ${number(items.length)} shown)`;
    more.hidden = drawn === items.length;
  }
  drawPage();
  return more;
}
