// The parts of the page. Each takes runs or groups, and returns elements.

// Curves ----------------------------------------------------------------------------------------

const SPEEDS = ["steps_per_second", "updates_per_second", "learner_busy", "rss_mb"];
const NOT_CHARTED = [
  "steps",
  "updates",
  "seconds",
  "episodes",
  "return_mean",
  "recent_return",
  "mean_return",
  "stderr_return",
  "cut_episodes",
];

function curveCard(groups, source, key, options) {
  const alone = groups.length === 1 && groups[0].runs.length === 1;
  const series = groups.map((group) => seriesOf(group, source, key, options.noisy && !alone));
  if (alone) series[0].noisy = options.noisy;
  const line = series[0].noisy ? movingMean(series[0].points) : series[0].points;
  const value = groups.length === 1 && line.length > 0 && (options.format ?? number)(line.at(-1).y);
  // A single episode has no standard error, and neither have a trader's, which overlap.
  const independent =
    setting(groups[0], "eval.episodes") !== "1" && setting(groups[0], "env.name") !== "trading";
  if (alone && key === "mean_return" && independent) {
    const errors = pointsOf(groups[0].runs[0].evaluations, "stderr_return");
    for (const point of series[0].points) {
      const error = interpolate(errors, point.x) ?? 0;
      Object.assign(point, { low: point.y - error, high: point.y + error });
    }
    options.note += ", ± standard error";
  }
  const tails = series.flatMap((one) => one.tails);
  return chart({ value, ...options, series: series.concat(tails, options.beside ?? []) });
}

function returnCards(groups) {
  const card = (source, key, title, note) =>
    curveCard(groups, source, key, { title, note, height: 250, value: false });
  const evaluates = groups.some((group) => setting(group, "eval.episodes") !== "0");
  // A run that 0.1.0 began lacks recent_return for some or all of its lines.
  const hasRecent = ({ metrics }) =>
    (metrics.return_mean ?? []).every((y, i) => !known(y) || known(metrics.recent_return?.[i]));
  return box(
    "grid halves",
    groups.every((group) => group.runs.every(hasRecent))
      ? card("metrics", "recent_return", "Training return", "recent episodes")
      : card("metrics", "return_mean", "Training return", "last 100 episodes"),
    evaluates && card("evaluations", "mean_return", "Evaluation return", "greedy"),
  );
}

function metricCards(groups) {
  const keysOf = (source) =>
    [
      ...new Set(groups.flatMap((group) => group.runs).flatMap((run) => Object.keys(run[source]))),
    ].filter((key) => !NOT_CHARTED.includes(key) && !SPEEDS.includes(key));
  const words = (key) => sentence(key.replaceAll("_", " ").replace(/\bkl\b/, "KL"));
  const episodic = (key) => words(key.replace(/^mean_|_mean$/, ""));
  const ofEpisodes = (key) => key.endsWith("_mean");
  const losses = keysOf("metrics")
    .filter((key) => !ofEpisodes(key))
    .map((key) =>
      curveCard(groups, "metrics", key, { title: words(key), noisy: key !== "epsilon" }),
    );
  const episodes = [
    ...keysOf("metrics")
      .filter(ofEpisodes)
      .map((key) =>
        curveCard(groups, "metrics", key, { title: episodic(key), note: "in training" }),
      ),
    ...keysOf("evaluations").map((key) =>
      curveCard(groups, "evaluations", key, { title: episodic(key), note: "in evaluation" }),
    ),
  ];
  return {
    losses: losses.length > 0 && box("grid", losses),
    episodes: episodes.length > 0 && box("grid", episodes),
  };
}

function speedCards(groups) {
  const { memory_bound_mb: y, metrics } = groups[0].runs[0];
  const points =
    known(y) && metrics.steps
      ? [
          { x: 0, y },
          { x: metrics.steps.at(-1), y },
        ]
      : [];
  const card = (key, options) =>
    curveCard(groups, "metrics", key, { fromZero: true, noisy: true, ...options });
  return box(
    "grid",
    card("steps_per_second", { title: "Steps a second" }),
    card("updates_per_second", { title: "Updates a second" }),
    card("learner_busy", { title: "Learner busy", format: (share) => percent(share) }),
    card("rss_mb", {
      title: "Memory",
      note: known(y) && "and its bound",
      noisy: false,
      format: megabytes,
      beside: [{ color: "plain", dashed: true, points }],
    }),
  );
}

// Time and limits -------------------------------------------------------------------------------

const ACTIVITIES = [
  { label: "Updates", color: "c0", seconds: (t) => t.learner_busy * t.seconds },
  { label: "Waiting for actors", color: "c1", seconds: (t) => t.actor_wait_seconds },
  { label: "Waiting for evaluation", color: "c3", seconds: (t) => t.evaluation_wait_seconds },
  { label: "Checkpoints", color: "c2", seconds: (t) => t.checkpoint_stall_seconds },
];
const OTHER_WORK = { label: "Replay and the rest", color: "plain" };

// `intervals` are [label, times], where the times have the keys of summary.json.
function timeCard(intervals) {
  const kinds = [...ACTIVITIES, OTHER_WORK];
  const rows = intervals
    .filter(([, times]) => times.seconds > 0 && known(times.actor_wait_seconds))
    .map(([label, times]) => {
      const shares = ACTIVITIES.map((activity) => activity.seconds(times) / times.seconds);
      shares.push(Math.max(1 - sum(shares), 0));
      const parts = kinds.map(({ label, color }, i) =>
        html("i", {
          style: `${tint(color)}; width: ${100 * shares[i]}%`,
          title: `${label}: ${percent(shares[i], 1)}`,
        }),
      );
      return [html("span", {}, label), box("bar", parts), small(percent(shares[0]) + " busy")];
    });
  return (
    rows.length > 0 &&
    box(
      "card spent",
      html("h3", {}, "Where the learner’s time goes"),
      box("times", rows),
      legend(kinds),
    )
  );
}

function limitCard({ limit, advice }) {
  return (
    limit &&
    box(
      "card",
      html("h3", {}, "What limits the run"),
      html("p", { class: "bottleneck", id: "limit" }, "The " + limit),
      html("p", {}, sentence(advice) + "."),
    )
  );
}

// One run ---------------------------------------------------------------------------------------

function tiles(run, isLive) {
  const s = run.summary,
    best = s.best_evaluation;
  const tile = (title, value, note) =>
    box("card tile", small(title), html("b", {}, value), small(note));
  const left = (run.planned_steps - s.steps) / s.steps_per_second;
  return box(
    "grid tiles",
    tile(
      "Steps",
      number(s.steps),
      run.planned_steps ? "of " + number(run.planned_steps) : number(s.episodes) + " episodes",
    ),
    known(s.recent_return)
      ? tile("Training return", number(s.recent_return), "recent episodes")
      : tile("Training return", number(s.return_mean), "last 100 episodes"),
    tile(
      "Best evaluation",
      number(best?.mean_return),
      best ? `at ${number(best.steps)} steps` : "none so far",
    ),
    tile(
      "Steps a second",
      number(s.steps_per_second),
      number(s.updates_per_second) + " updates a second",
    ),
    tile(
      "Time",
      duration(s.seconds),
      isLive && known(left) ? duration(left) + " left" : "of training",
    ),
    tile(
      "Memory",
      megabytes(s.rss_mb),
      run.memory_bound_mb ? "at most " + megabytes(run.memory_bound_mb) : "resident",
    ),
  );
}

function actorTable(run) {
  if (run.actors.length === 0) return box("card", "None is connected, so the run waits.");
  const steps = setting(run, "run.envs") * setting(run, "run.rollout");
  const doing = ({ shards, evaluations }) =>
    [shards > 0 && "acting", evaluations > 0 && "evaluating"].filter(Boolean).join(", ") ||
    "standing by";
  return table(
    ["Actor", "State", "Threads", "Shards", "Steps sent", "A segment takes", "Steps/s a thread"],
    run.actors.map((actor) => {
      const seconds = actor.segment_seconds || undefined;
      return [
        [dot(actor.shards > 0 ? "c2" : "plain"), actor.name],
        doing(actor),
        actor.threads,
        actor.shards,
        number(actor.segments * steps),
        duration(seconds),
        number(steps / seconds),
      ];
    }),
    "actors",
  );
}

// Several runs ----------------------------------------------------------------------------------

function stateOf({ summary, diverged }) {
  if (diverged) return "Diverged";
  return summary.finished ? "Finished" : summary.finished === false ? "Stopped" : "Unfinished";
}

function runTable(groups) {
  const rows = groups.flatMap(({ runs, color }) =>
    runs.map((run) => {
      const s = run.summary;
      return [
        [dot(color), run.name],
        setting(run, "run.seed"),
        stateOf(run),
        number(s.steps),
        number(s.recent_return ?? s.return_mean),
        number(run.evaluations.mean_return?.at(-1)),
        duration(s.seconds),
        number(s.steps_per_second),
        s.limit ?? NONE,
      ];
    }),
  );
  return table(
    [
      "Run",
      "Seed",
      "State",
      "Steps",
      "Training return",
      "Last evaluation",
      "Time",
      "Steps/s",
      "Limited by",
    ],
    rows,
    "runs",
  );
}

function differenceTable(groups, differences) {
  const rows = Object.entries(differences).map(([key, values]) => [
    key,
    ...values.map((value) => value ?? NONE),
  ]);
  return table(
    ["Setting", ...groups.map((group) => [dot(group.color), group.label])],
    rows,
    "words",
  );
}

// What a policy does ----------------------------------------------------------------------------

const SPAN_TITLES = {
  test: "On the test span",
  in_sample: "On candles that the policy has seen",
  unknown: "On candles that the policy may have seen",
};

function tradingCards(whole) {
  return [whole, ...(whole.symbols ?? [])].flatMap(backtestCards);
}

// Of one symbol, or of several together, which have no price.
function backtestCards({ symbol, plot, strategies, test_from, test_to, notes }) {
  const of = symbol ? ` of ${symbol}` : "",
    borrows = "interest" in strategies.policy;
  const line = (label, color, ys) => ({
    label,
    color,
    points: plot.times.map((x, i) => ({ x, y: ys[i] })).filter((p) => known(p.y)),
  });
  const marks = (label, color, shape, fills) => ({
    label,
    color,
    shape,
    points: fills.map(([x, y]) => ({ x, y })),
  });
  const marked = plot.buys?.length + plot.sells?.length,
    trades = strategies.policy.trades;
  const options = { dates: true, legend: true, height: 230, left: 52 };
  const money = (value) =>
    Math.abs(value) < 1e7 && known(value) ? value.toFixed(2) : number(value);
  const gain = (share) =>
    !known(share) ? NONE : share < 100 ? percent(share, 2) : "× " + number(1 + share);
  const worths = [...plot.worth, ...plot.held].filter(known),
    least = Math.min(...worths);
  const logarithmic = least > 0 && Math.max(...worths) > 100 * least;
  const rows = Object.entries(strategies).map(([name, s]) => [
    sentence(name.replaceAll("_", " ")),
    gain(s.return),
    percent(s.drawdown, 2),
    number(s.sharpe),
    s.trades.toFixed(0),
    money(s.fees),
    money(s.net_worth),
    ...(borrows ? [money(s.interest), s.liquidations.toFixed(0)] : []),
  ]);
  const prices =
    plot.prices &&
    chart({
      ...options,
      title: "Price and trades" + of,
      note: marked < trades && `${marked} of ${trades} are marked`,
      series: [
        line("Close", "plain", plot.prices),
        marks("Buy", "c2", "up", plot.buys),
        marks("Sell", "c7", "down", plot.sells),
      ],
    });
  const titles = ["Strategy", "Return", "Drawdown", "Sharpe", "Trades", "Fees", "Net worth"];
  const dates = `${test_from} to ${test_to}`;
  return [
    box("legend", symbol ? `${symbol} alone, ${dates}.` : `${dates}. ${sentence(notes)}`),
    ...(prices ? [prices] : []),
    chart({
      ...options,
      title: "Net worth" + (prices ? of : " of all symbols, in equal parts"),
      logarithmic,
      note: logarithmic && "on a log scale",
      series: [line("Buy and hold", "c1", plot.held), line("Policy", "c0", plot.worth)],
    }),
    table(borrows ? [...titles, "Interest", "Liquidations"] : titles, rows, "strategies"),
  ];
}

const MAP_KEY =
  "Lines are the drones’ paths. Blue is a pad, red a no-fly zone and grey a building. " +
  "A device or a target is amber until it has been served, and then green.";

function flightCards(flights) {
  const picture = ({ png, caption }) =>
    html(
      "figure",
      { class: "card" },
      html("img", { src: "data:image/png;base64," + png, alt: "The map, with flight paths" }),
      html("figcaption", {}, caption),
    );
  return [box("legend", MAP_KEY), box("grid", flights.map(picture))];
}
