// Elements and numbers. A string only ever becomes a text node, so no name can turn into markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const box = (kind, ...children) => html("div", { class: kind }, children);
const small = (...children) => html("small", {}, children);
const tint = (color) => `--color: var(--${color})`;
const dot = (color) => html("i", { class: "dot", style: tint(color) });
const legend = (items) =>
  box(
    "legend",
    items.map((item) => html("span", {}, dot(item.color), item.label)),
  );

function table(titles, rows, kind = "") {
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((cell) => html(tag, {}, cell)),
    );
  const body = rows.map((cells) => row("td", cells));
  return box("card table", html("table", { class: kind }, row("th", titles), body));
}

const NONE = "–";
const known = Number.isFinite;
const sum = (values) => values.reduce((a, b) => a + b, 0);
const mean = (values) => sum(values) / values.length;
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function number(value, digits = 3) {
  if (!known(value)) return NONE;
  value = Number(value.toPrecision(digits));
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential();
  const units = [
    [1e12, "T"],
    [1e9, "B"],
    [1e6, "M"],
    [1e3, "k"],
  ];
  const [unit, suffix] = units.find(([unit]) => size >= unit) ?? [1, ""];
  return Number((value / unit).toPrecision(digits)) + suffix;
}

const percent = (share, decimals = 0) =>
  known(share) ? (100 * share).toFixed(decimals) + "%" : NONE;

const megabytes = (mb) => (mb >= 1000 ? number(mb / 1000) + " GB" : number(mb) + " MB");

function duration(seconds) {
  if (!known(seconds)) return NONE;
  if (seconds < 1) return number(1000 * seconds, 2) + " ms";
  if (seconds < 59.5) return number(seconds, 2) + " s";
  const whole = Math.round(seconds);
  const [large, minor, names] =
    whole < 3600
      ? [60, 1, ["min", "s"]]
      : whole < 86400
        ? [3600, 60, ["h", "min"]]
        : [86400, 3600, ["d", "h"]];
  return `${Math.floor(whole / large)} ${names[0]} ${Math.floor((whole % large) / minor)} ${names[1]}`;
}
