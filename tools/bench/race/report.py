"""The outcomes as Markdown."""

import math
import statistics
from collections.abc import Iterable, Sequence

from .turns import Outcome
from .work import Run, Settings, measurement


def number(value: float) -> str:
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def table(heads: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heads, ["---"] * len(heads), *lines])


def spread(outcome: Outcome, runs: list[Run]) -> str:
    if not runs:
        return "did not run"
    values = [measurement(outcome.row, run) for run in runs]
    extremes = f" ({number(min(values))} to {number(max(values))})" if len(runs) > 1 else ""
    return number(outcome.median(runs)) + extremes


def target(outcome: Outcome) -> str:
    row = outcome.row
    if row.target is None:
        return ""
    return f"{row.target:g}x" if row.peer else f"{'under ' if row.goal else ''}{row.target:g}"


def peer(outcome: Outcome) -> str:
    precision = outcome.options.get("precision") if outcome.theirs else None
    return f"{outcome.row.peer}, {precision}" if precision else str(outcome.row.peer)


def rondo(outcome: Outcome) -> str:
    named = f", {outcome.precision}" if len(outcome.by_precision) > 1 else ""
    return spread(outcome, outcome.ours) + named


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}"


def results(outcomes: list[Outcome]) -> str:
    heads = "Row", "Work", "Unit", "Rondo", "Peer", "Its result", "Ratio", "Target", "Met"
    lines = [
        (
            *(f"`{each.row.name}`", each.row.title, each.row.unit, rondo(each)),
            *((peer(each), spread(each, each.theirs)) if each.row.peer else ("", "")),
            times(each.ratio),
            target(each),
            {True: "met", False: "not met", None: ""}[each.met],
        )
        for each in outcomes
    ]
    return table(heads, lines)


def precisions(outcomes: list[Outcome]) -> str:
    lines = [
        (f"`{each.row.name}`", name, spread(each, runs), times(each.ratio_of(runs)))
        for each in outcomes
        for name, runs in each.by_precision.items()
        if len(each.by_precision) > 1
    ]
    return table(("Row", "Precision", "Rondo", "Ratio"), lines) if lines else ""


def middle(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median_low(known) if known else None


def work_done(runs: list[Run]) -> str:
    steps, updates = middle(run.steps for run in runs), middle(run.updates for run in runs)
    seconds, score = middle(run.seconds for run in runs), middle(run.score for run in runs)
    compiling = middle(run.compile_seconds for run in runs)
    parts = [
        f"{steps:,} steps" if steps else "",
        f"{updates:,} updates" if steps and updates else "",
        "" if seconds is None else f"{number(seconds)} s",
        "" if compiling is None else f"after compiling for {number(compiling)} s",
        "" if score is None else f"score {number(score)}",
    ]
    return ", ".join(filter(None, parts))


def arithmetic(outcome: Outcome, peak: float) -> str:
    """The matrix products of Rondo's updates, over the whole time of the run."""
    runs = outcome.ours
    rate = middle(r.multiply_adds and 2e-9 * r.multiply_adds * r.updates / r.seconds for r in runs)
    if rate is None:
        return ""
    has_peak = outcome.row.device == "cpu" and outcome.precision == "fp32"
    return number(rate) + (f" ({rate / peak:.0%})" if has_peak else "")


def options(chosen: Settings) -> str:
    return ", ".join(f"{option}={value}" for option, value in chosen.items())


def details(outcomes: list[Outcome], peak: float) -> str:
    heads = "Row", "Rondo did", "Learner busy", "GFLOP/s (of peak)", "The peer did", "Its best"
    lines = []
    for each in outcomes:
        busy = middle(run.busy for run in each.ours)
        ours = work_done(each.ours), "" if busy is None else f"{busy:.0%}", arithmetic(each, peak)
        theirs = work_done(each.theirs), options(each.options) if each.theirs else ""
        lines.append((f"`{each.row.name}`", *ours, *theirs))
    return table(heads, lines)


def trials(outcomes: list[Outcome]) -> str:
    lines = [
        (
            f"`{each.row.name}`",
            options(tried),
            f"{number(measurement(each.row, run))} {each.row.unit}",
        )
        for each in outcomes
        for tried, run in each.trials
        if len(each.trials) > 1
    ]
    return table(("Row", "The peer's options", "In the first turn"), lines) if lines else ""


def problems(outcomes: list[Outcome]) -> str:
    return "\n".join(f"- `{each.row.name}`: {text}" for each in outcomes for text in each.problems)
