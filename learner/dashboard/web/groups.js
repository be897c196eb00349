// Runs that differ only in their seed form a group, which is drawn as a mean inside a band.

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

// The mean, lowest and highest of the curves that reach each step.
function acrossSeeds(curves) {
  const xs = [...new Set(curves.flat().map((point) => point.x))].sort((a, b) => a - b);
  const stride = Math.ceil(xs.length / BAND_POINTS);
  return xs
    .filter((_, i) => i % stride === 0 || i === xs.length - 1)
    .map((x) => {
      const ys = curves.map((curve) => interpolate(curve, x)).filter(known);
      return { x, y: mean(ys), low: Math.min(...ys), high: Math.max(...ys) };
    });
}

function groupLabel(runs) {
  if (runs.length === 1) return runs[0].name;
  let stem = runs[0].name;
  while (!runs.every((run) => run.name.startsWith(stem))) stem = stem.slice(0, -1);
  stem = stem.replace(/[-_.=/ ]*(seed)?[-_.=/ ]*\d*$/, "");
  return stem
    ? `${stem} (${runs.length} seeds)`
    : `${runs[0].name} and ${plural(runs.length - 1, "other seed")}`;
}

// `incidental` are the settings that do not make a run another experiment.
function groupsOf(runs, incidental = []) {
  const groups = new Map();
  for (const run of runs) {
    const settings = run.settings.filter(([key]) => !incidental.includes(key));
    const key = JSON.stringify(settings);
    if (!groups.has(key))
      groups.set(key, { runs: [], settings, color: "c" + (groups.size % COLORS) });
    groups.get(key).runs.push(run);
  }
  return [...groups.values()].map((group) => ({ ...group, label: groupLabel(group.runs) }));
}

// `source` is "metrics" or "evaluations".
function seriesOf(group, source, key, smooth) {
  const raw = group.runs.map((run) => pointsOf(run[source], key));
  const curves = smooth ? raw.map(movingMean) : raw;
  const points = curves.length > 1 ? acrossSeeds(curves) : curves[0];
  return { label: group.label, color: group.color, points, dotted: source === "evaluations" };
}
