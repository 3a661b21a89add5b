// Numbers, times and names as text, and lists of them.

const numberFormat = new Intl.NumberFormat("en-US");
const number = (n) => numberFormat.format(n);
const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const duration = (ms) => (ms >= 10000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms)} ms`);
const moment = (ms) => new Date(ms).toISOString().slice(0, 19).replace("T", " ");
const named = (name) => name || "(none)";
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

const distinct = (values) => [...new Set(values)];
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

function countBy(items, keyOf) {
  const counts = new Map();
  for (const key of items.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}
