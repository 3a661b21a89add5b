// What is chosen lives in the address, so that it survives a reload, going back, and being sent as a link.

const filterNames = ["text", "service", "group", "verdict", "rule", "outcome", "doubt"];
const noFilters = Object.fromEntries(filterNames.map((name) => [name, ""]));

const readState = () => ({ ...noFilters, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });
let state = readState();

const isFiltered = () => filterNames.some((name) => state[name]);

// remember changes the state without drawing. With a step, going back undoes it.
function remember(changes, step = false) {
  state = { ...state, ...changes };
  const address = `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
  if (address !== (location.hash || "#")) history[step ? "pushState" : "replaceState"](null, "", address);
}

function choose(changes, step = true) {
  remember(changes, step);
  draw();
}

// link makes a choice, and takes the keyboard to its result: drawing removes the link itself.
function link(content, changes) {
  return button("link", content, () => {
    choose(changes);
    byId("views").querySelector("[aria-current]").focus();
  });
}
