// Tables that sort by any column, and draw a page of rows at a time.

// A column has a title, and a value to sort by. It may have a cell that shows more than the value,
// a className, and isNumber.
const textColumn = (title, value, cell, className) => ({ title, value, cell, className });
const numberColumn = (title, value, cell) => ({ title, value, cell, className: "number", isNumber: true });

function tableRow(columns, item) {
  return element("tr", "", columns.map((column) => {
    const content = column.cell ? column.cell(item) : column.isNumber ? number(column.value(item)) : column.value(item);
    const cell = element("td", column.className, content);
    cell.dataset.title = column.title;
    return cell;
  }));
}

function sortedBy(items, column, descending) {
  const keyed = items.map((item) => ({ item, key: column.isNumber ? column.value(item) : column.value(item).toLowerCase() }));
  return keyed.sort((a, b) => (descending ? -1 : 1) * compare(a.key, b.key)).map(({ item }) => item);
}

// order is a column's title, after "-" if it descends. A table with a name keeps its order in the address.
function table({ name, columns, items, order = "", pageSize = 50, draw = (item) => tableRow(columns, item) }) {
  const [body, footer] = [element("tbody"), element("div")];
  const headers = columns.map((column) => element("th", column.className, button("sort", column.title, () => {
    const [first, second] = column.isNumber ? ["-", ""] : ["", "-"];
    order = (order === first + column.title ? second : first) + column.title;
    if (name) remember({ [`sort.${name}`]: order });
    drawBody();
  })));
  function drawBody() {
    const descending = order.startsWith("-");
    const by = columns.findIndex((column) => column.title === order.slice(Number(descending)));
    headers.forEach((header, i) => (header.ariaSort = i !== by ? null : descending ? "descending" : "ascending"));
    fill(footer, paged(fill(body), by < 0 ? items : sortedBy(items, columns[by], descending), pageSize, draw));
  }
  order = state[`sort.${name}`] ?? order;
  drawBody();
  return element("div", "table", element("table", "", element("thead", "", element("tr", "", headers)), body), footer);
}
