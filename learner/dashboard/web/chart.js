// A line chart in SVG. A series is {label, color, points}, and a point is {x, y} with perhaps
// {low, high} for a band. A series may be `dashed`, `dotted`, `noisy` (drawn faint, under its moving
// mean), or only marks of a `shape`.

const MARGIN = { top: 8, right: 8, bottom: 22 };
const SHAPES = { up: "m0,2l4.2,7.5h-8.4z", down: "m0,-2l4.2,-7.5h-8.4z" };
const DAY = 86400;

// Round values from `low` to `high`, about `count` of them.
function ticks(low, high, count, unit = 1) {
  const rough = (high - low) / count / unit;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * [1, 2, 5, 10].find((factor) => factor * power >= 0.8 * rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// The first days of months, evenly spaced, or of years.
function monthTicks(low, high, count) {
  const month = (seconds) => {
    const day = new Date(1000 * seconds);
    return 12 * day.getUTCFullYear() + day.getUTCMonth();
  };
  const first = month(low) + 1,
    last = month(high),
    rough = (last - first) / count;
  const step = [1, 2, 3, 6].find((months) => months >= rough) ?? 12 * Math.ceil(rough / 12);
  return Array.from({ length: last - first + 1 }, (_, i) => first + i)
    .filter((index) => index % step === 0)
    .map((index) => Date.UTC(Math.floor(index / 12), index % 12) / 1000);
}

// The ticks of the horizontal axis, and how to write them.
function xAxis(low, high, pixels, dates) {
  const days = (high - low) / DAY;
  if (!dates) return [ticks(low, high, pixels / 75), (x) => number(x)];
  if (days > 180) return [monthTicks(low, high, pixels / 100), (x) => date(x, 0, 7)];
  if (days > 10) return [ticks(low, high, pixels / 125, DAY), (x) => date(x, 0, 10)];
  return [ticks(low, high, pixels / 125, 3600), (x) => date(x, 5)];
}

function extent(values, padding) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const flat = high - low <= 1e-6 * Math.abs(high);
  const room = flat ? Math.abs(high) / 10 || 1 : padding * (high - low);
  return [low >= 0 ? Math.max(low - room, 0) : low - room, high + room];
}

function movingMean(points) {
  const reach = Math.floor(points.length / 60);
  return points.map(({ x }, i) => ({
    x,
    y: mean(points.slice(Math.max(i - reach, 0), i + reach + 1).map((point) => point.y)),
  }));
}

function drawSeries(series, toX, toY) {
  const { points } = series;
  const at = (x, y) => `${toX(x).toFixed(1)},${toY(y).toFixed(1)}`;
  const trace = (list, key = "y") =>
    list.map((point) => at(point.x, point[key] ?? point.y)).join("L");
  const path = (kind, d) => svg("path", { class: kind, d: "M" + d });
  const parts = [];
  if (series.shape) {
    parts.push(path("mark", points.map((p) => at(p.x, p.y) + SHAPES[series.shape]).join("M")));
  } else {
    if (points.some((point) => point.high > point.low))
      parts.push(path("band", trace(points, "high") + "L" + trace([...points].reverse(), "low")));
    if (series.noisy) parts.push(path("line raw", trace(points)));
    const line = series.noisy ? movingMean(points) : points;
    parts.push(path(series.dashed ? "line dashed" : "line", trace(line)));
    if (points.length === 1 || (series.dotted && points.length <= 40))
      parts.push(
        points.map((p) => svg("circle", { class: "mark", cx: toX(p.x), cy: toY(p.y), r: 3 })),
      );
  }
  return svg("g", { style: tint(series.color) }, parts);
}

const date = (seconds, from = 0, to = 16) =>
  new Date(1000 * seconds).toISOString().slice(from, to).replace("T", " ");

function tipAt(x, { series, dates, format }) {
  const nearest = (points) =>
    points.reduce((a, b) => (Math.abs(b.x - x) < Math.abs(a.x - x) ? b : a));
  const lines = series.filter((one) => !one.shape && !one.dashed);
  x = nearest(lines.map((one) => nearest(one.points))).x;
  const rows = lines
    .filter(({ points }) => points[0].x <= x && x <= points.at(-1).x)
    .map(({ points, color, label }) => {
      const { y, low, high } = nearest(points);
      const range = high > low && small(` ${format(low)} to ${format(high)}`);
      return html(
        "div",
        {},
        dot(color),
        lines.length > 1 && label + " ",
        html("b", {}, format(y, 4)),
        range,
      );
    });
  return { x, tip: box("tip", small(dates ? date(x) : number(x, 4) + " steps"), rows) };
}

function draw(node, options) {
  const { series, dates, format, height, fromZero, logarithmic } = options;
  const width = node.clientWidth;
  const points = series.flatMap((one) => one.points);
  const [x0, x1] = extent([...points.map((p) => p.x), ...(dates ? [] : [0])], 0);
  const ys = points.flatMap((p) => [p.low ?? p.y, p.high ?? p.y]);
  const scale = logarithmic ? Math.log10 : (y) => y;
  const [y0, y1] = extent(fromZero ? [0, ...ys] : ys.map(scale), 0.05);
  const yTicks = logarithmic
    ? ticks(y0, y1, Math.min(height / 40, y1 - y0)).map((power) => 10 ** power)
    : ticks(y0, y1, height / 40);
  const left = Math.max(
    options.left ?? 0,
    10 + 6.5 * Math.max(...yTicks.map((y) => format(y, 7).length)),
  );
  const right = width - MARGIN.right,
    bottom = height - MARGIN.bottom;
  const toX = (x) => left + ((x - x0) / (x1 - x0)) * (right - left);
  const toY = (y) => bottom - ((scale(y) - y0) / (y1 - y0)) * (bottom - MARGIN.top);

  const [xTicks, xLabel] = xAxis(x0, x1, right - left, dates);
  const cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: bottom, visibility: "hidden" });
  const picture = svg(
    "svg",
    { width, height, role: "img", "aria-label": options.title },
    yTicks.map((y) => [
      svg("line", { class: "rule", x1: left, x2: right, y1: toY(y), y2: toY(y) }),
      svg("text", { x: left - 7, y: toY(y) + 4, "text-anchor": "end" }, format(y, 7)),
    ]),
    xTicks.map((x) => {
      const anchor = toX(x) > width - 3 * xLabel(x).length ? "end" : "middle";
      return svg("text", { x: toX(x), y: height - 4, "text-anchor": anchor }, xLabel(x));
    }),
    series.map((one) => drawSeries(one, toX, toY)),
    cursor,
  );
  node.replaceChildren(picture);

  node.onpointerleave = () => {
    node.querySelector(".tip")?.remove();
    cursor.setAttribute("visibility", "hidden");
  };
  node.onpointermove = (event) => {
    node.onpointerleave();
    if (series.every((one) => one.dashed)) return;
    const pixel = event.clientX - node.getBoundingClientRect().left;
    const { x, tip } = tipAt(x0 + ((pixel - left) / (right - left)) * (x1 - x0), options);
    fill(cursor, { x1: toX(x), x2: toX(x), visibility: "visible" }, []);
    if (pixel > width / 2) tip.style.right = `${width - toX(x) + 10}px`;
    else tip.style.left = `${toX(x) + 10}px`;
    node.append(tip);
  };
}

// A card with a chart, which drawCharts fills once the page has given it a width.
function chart(given) {
  const series = given.series.filter((one) => one.points.length > 0);
  const options = { height: 150, format: number, ...given, series };
  const area = html("div", { class: "chart", style: `height: ${options.height}px` });
  if (series.some((one) => one.color !== "plain" || !one.dashed)) area.draw = () => draw(area, options);
  else area.append(small("No points yet"));
  const title = html("h3", {}, options.title, options.note && small(" " + options.note));
  const corner = options.legend ? legend(series) : options.value && html("b", {}, options.value);
  return box("card", box("heading", title, corner), area);
}

function drawCharts() {
  for (const area of document.querySelectorAll(".chart")) area.draw?.();
}
