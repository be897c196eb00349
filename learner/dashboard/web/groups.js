// A group of seeds is drawn as their mean, inside its 95% interval.

const COLORS = 8;
const BAND_POINTS = 300;

const setting = (run, key) => run.settings.find(([name]) => name === key)?.[1];

function pointsOf(columns, key) {
  const values = Object.hasOwn(columns, key) ? columns[key] : [];
  return values.map((y, i) => ({ x: columns.steps[i], y })).filter((point) => known(point.y));
}

// Between the two nearest points; undefined outside them all.
function interpolate(points, x) {
  const after = points.findIndex((point) => point.x >= x);
  if (points[after]?.x === x) return points[after].y;
  if (after <= 0) return undefined;
  const a = points[after - 1],
    b = points[after];
  return a.y + ((b.y - a.y) * (x - a.x)) / (b.x - a.x);
}

// Only where every seed has a value: a mean of those that lasted longest would flatter.
// `reach` makes it Student's interval (see stats_widening).
function acrossSeeds(curves, reach) {
  const from = Math.max(...curves.map((curve) => curve[0]?.x)),
    to = Math.min(...curves.map((curve) => curve.at(-1)?.x));
  const xs = [...new Set(curves.flat().map((point) => point.x))]
    .filter((x) => from <= x && x <= to)
    .sort((a, b) => a - b);
  const stride = Math.ceil(xs.length / BAND_POINTS);
  return xs
    .filter((_, i) => i % stride === 0 || i === xs.length - 1)
    .map((x) => {
      const ys = curves.map((curve) => interpolate(curve, x)),
        y = mean(ys);
      const half = (reach * Math.hypot(...ys.map((one) => one - y))) / ys.length;
      return { x, y, low: y - half, high: y + half };
    });
}

function groupsOf(runs, given = [{ name: runs[0].name, count: 1 }]) {
  const left = [...runs];
  return given.map(({ name, count, reach }, i) => ({
    settings: left[0].settings,
    runs: left.splice(0, count),
    reach,
    color: "c" + (i % COLORS),
    label: count > 1 ? `${name} (${count} seeds)` : name,
  }));
}

// `source` is "metrics" or "evaluations". `tails` are the seeds that go on after the mean has ended.
function seriesOf(group, source, key, smooth) {
  const { label, color } = group;
  const raw = group.runs.map((run) => pointsOf(run[source], key));
  const curves = smooth ? raw.map(movingMean) : raw;
  const points = curves.length > 1 ? acrossSeeds(curves, group.reach) : curves[0];
  const end = points.at(-1)?.x ?? -1;
  const tails = curves
    .filter((curve) => curve.at(-1)?.x > end)
    .map((curve) => ({ color, dashed: true, points: curve.filter((point) => point.x >= end) }));
  return { label, color, points, tails, dotted: source === "evaluations" };
}
