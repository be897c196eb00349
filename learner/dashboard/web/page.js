// Lays the page out: once for a report, which holds its data, or again and again for a live run.

const POLL_MILLISECONDS = 2000;
const main = document.querySelector("main");
let settingsAreOpen = false;

const section = (title, ...cards) => cards.some(Boolean) && [html("h2", {}, title), cards];

function heading(title, detail, state, color) {
  document.title = title + " · Rondo";
  return html(
    "header",
    {},
    html("div", {}, html("h1", {}, title), html("p", { class: "faint" }, detail)),
    state && html("span", { class: "state" }, dot(color), state),
  );
}

const describe = (run) => `${setting(run, "algo.name")} on ${setting(run, "env.name")}`;

function settingsList(title, settings) {
  const details = html(
    "details",
    {},
    html("summary", {}, title),
    table(["Setting", "Value"], settings, "words"),
  );
  details.open = settingsAreOpen;
  details.ontoggle = () => (settingsAreOpen = details.open);
  return details;
}

function policySections(runs) {
  return runs.map((run) => {
    const of = runs.length > 1 ? ": " + run.name : "";
    return [
      run.trading && section(SPAN_TITLES[run.trading.sample] + of, tradingCards(run.trading)),
      run.flights && section("Flight paths" + of, flightCards(run.flights)),
      run.problem &&
        section("The policy could not be played" + of, box("card", html("p", {}, run.problem))),
    ];
  });
}

function oneRun(run, state, color) {
  const groups = groupsOf([run]),
    metrics = metricCards(groups),
    isLive = Boolean(run.actors);
  const intervals = [...(isLive ? [["Just now", run.recent]] : []), ["Whole run", run.summary]];
  const done = html("i", {
    style: `${tint("c0")}; width: ${(100 * run.summary.steps) / run.planned_steps}%`,
  });
  const detail = `${describe(run)} · seed ${setting(run, "run.seed")} · ${setting(run, "run.device")}`;
  return [
    heading(run.name, detail, state, color),
    isLive && box("bar progress", done),
    tiles(run, state === "Training"),
    returnCards(groups),
    policySections([run]),
    section("Speed", box("pair", limitCard(run.summary), timeCard(intervals)), speedCards(groups)),
    isLive && section("Actors", actorTable(run)),
    section("Learning", metrics.losses),
    section("Episodes", metrics.episodes),
    settingsList("Settings", run.settings),
  ];
}

function comparison({ runs, groups: given, differences, notes = [] }) {
  const groups = groupsOf(runs, given),
    metrics = metricCards(groups);
  const bands =
    groups.length < runs.length
      ? " · a line is the mean of the seeds, its band the 95% interval, and dashes a seed that outlasted others"
      : "";
  const shared = groups[0].settings.filter(([key, value]) =>
    runs.every((run) => setting(run, key) === value),
  );
  const keyed = (cards) => cards && [legend(groups), cards];
  return [
    heading(plural(runs.length, "run"), [...new Set(runs.map(describe))].join(", ") + bands),
    notes.map((note) => box("legend", note)),
    keyed(returnCards(groups)),
    runTable(groups),
    Object.keys(differences).length > 0 &&
      section("Settings that differ", differenceTable(groups, differences)),
    policySections(runs),
    section("Learning", keyed(metrics.losses)),
    section("Episodes", keyed(metrics.episodes)),
    section(
      "Speed",
      keyed(speedCards(groups)),
      timeCard(runs.map((run) => [run.name, run.summary])),
    ),
    settingsList("Shared settings", shared),
  ];
}

// Tables keep their place across a redraw.
function show(parts) {
  const tables = () => [...main.querySelectorAll(".table")];
  const places = tables().map((node) => node.scrollLeft);
  main.replaceChildren(...html("div", {}, parts).childNodes);
  tables().forEach((node, i) => (node.scrollLeft = places[i] ?? 0));
  drawCharts();
}

// A run that is going on, or was killed, has no summary of its last steps.
function summarize(run) {
  const last = Object.fromEntries(
    Object.entries(run.metrics).map(([key, values]) => [key, values.at(-1)]),
  );
  if (run.summary && !(run.summary.steps < last.steps)) return;
  const best = pointsOf(run.evaluations, "mean_return").reduce(
    (a, b) => (a?.y >= b.y ? a : b),
    undefined,
  );
  run.summary = { ...last, best_evaluation: best && { steps: best.x, mean_return: best.y } };
}

function showReport(data) {
  data.runs.forEach(summarize);
  const [run] = data.runs;
  show(
    data.runs.length > 1
      ? comparison(data)
      : oneRun(run, stateOf(run), run.summary.finished ? "c2" : "c1"),
  );
}

function showLive(run, answered) {
  const [state, color] = !answered
    ? ["Ended or unreachable", "plain"]
    : !run
      ? ["Starting", "c1"]
      : run.actors.length > 0
        ? ["Training", "c2"]
        : ["Waiting for actors", "c1"];
  show(
    run
      ? oneRun(run, state, color)
      : heading("Rondo", "The run begins once an actor has joined.", state, color),
  );
}

// The page keeps its last data when the learner stops, and updates again when the run resumes.
async function follow() {
  const isBeingRead = () => !getSelection().isCollapsed || main.querySelector(".tip");
  for (let run, first = true; ; first = false) {
    if (first || !document.hidden) {
      const data = await fetch("data.json", { signal: AbortSignal.timeout(5 * POLL_MILLISECONDS) })
        .then((response) => response.json())
        .catch(() => null);
      if (data) run = data.runs[0];
      if (!isBeingRead()) showLive(run, Boolean(data));
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

addEventListener("resize", drawCharts);
const report = JSON.parse(document.getElementById("data").textContent);
if (report) showReport(report);
else follow();
