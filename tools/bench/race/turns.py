"""Runs the two sides of a row in turns."""

import math
import statistics
from dataclasses import dataclass, field

from .peers import Peer
from .process import RaceError, say
from .rondo import Rondo
from .work import Row, Run, Settings, measurement

MOST_TRIALS, TRIAL_SECONDS = 5, 8


@dataclass
class Outcome:
    row: Row
    ours: list[Run] = field(default_factory=list)
    theirs: list[Run] = field(default_factory=list)
    options: Settings = field(default_factory=dict)  # the peer's fastest
    trials: list[tuple[Settings, Run]] = field(default_factory=list)  # of each that it tried
    problems: list[str] = field(default_factory=list)
    by_precision: dict[str, list[Run]] = field(default_factory=dict)  # all of Rondo's runs
    precision: str = "fp32"  # the fastest, whose runs are `ours`

    def median(self, runs: list[Run]) -> float:
        return statistics.median(measurement(self.row, run) for run in runs)

    @property
    def ratio(self) -> float | None:
        return self.ratio_of(self.ours)

    def ratio_of(self, runs: list[Run]) -> float | None:
        """Above 1 where Rondo is faster."""
        if not runs or not self.theirs:
            return None
        ours, theirs = self.median(runs), self.median(self.theirs)
        if math.isinf(ours) or math.isinf(theirs):
            return None
        return theirs / ours if self.row.goal else ours / theirs

    @property
    def met(self) -> bool | None:
        target = self.row.target
        if target is None or not self.ours:
            return None
        if self.row.peer:
            return None if self.ratio is None else self.ratio >= target
        return (
            self.median(self.ours) < target if self.row.goal else self.median(self.ours) >= target
        )


def tell(row: Row, side: str, run: Run) -> Run:
    say(f"{row.name}: {side}: {measurement(row, run):,.2f} {row.unit}, in {run.seconds:.2f} s")
    return run


def speed(row: Row, run: Run) -> float:
    # Options change the rounding and so the steps to a goal, which says nothing of their speed.
    return run.steps / run.seconds if row.goal else measurement(row, run)


def trial(row: Row, peer: Peer, options: Settings) -> Run:
    """The best of a few runs where they are short, so that one slow moment does not decide."""
    runs: list[Run] = []
    while len(runs) < MOST_TRIALS and sum(run.seconds for run in runs) < TRIAL_SECONDS:
        runs.append(tell(row, f"{row.peer} {options}", peer.run(row, 1, options)))
        if row.update:  # already the best of a few intervals
            break
        if runs[-1].compile_seconds:  # each run would compile again
            break
    return max(runs, key=lambda run: speed(row, run))


def first_turn(outcome: Outcome, peer: Peer) -> Run:
    """Tries the peer's options one at a time, and keeps each that is faster."""
    row, choices = outcome.row, peer.choices(outcome.row)
    outcome.options = {option: values[0] for option, values in choices.items()}
    changes = [{option: value} for option, values in choices.items() for value in values[1:]]
    best = None
    for change in [{}, *changes]:
        options = outcome.options | change
        try:
            run = trial(row, peer, options)
        except RaceError as error:
            outcome.problems.append(f"{row.peer} with {options}: {error}")
            continue
        outcome.trials.append((options, run))
        if best is None or speed(row, run) > speed(row, best):
            best, outcome.options = run, options
    if best is None:
        raise RaceError("it ran with none of its options")
    return best


def peers_turn(outcome: Outcome, peer: Peer, seed: int) -> Run:
    if seed > 1:
        return tell(
            outcome.row, str(outcome.row.peer), peer.run(outcome.row, seed, outcome.options)
        )
    peer.install()
    return first_turn(outcome, peer)


def race(row: Row, rondo: Rondo, peer: Peer | None, turns: int) -> Outcome:
    """Turn n has seed n. If the peer fails, Rondo goes on alone."""
    outcome = Outcome(row, by_precision={name: [] for name in rondo.precisions(row)})
    for seed in range(1, turns + 1):
        try:
            if peer:
                outcome.theirs.append(peers_turn(outcome, peer, seed))
        except RaceError as error:
            outcome.problems.append(f"{row.peer} did not run: {error}")
            outcome.theirs, peer = [], None
        try:
            for name, runs in outcome.by_precision.items():
                runs.append(tell(row, f"Rondo, {name}", rondo.run(row, seed, name)))
        except RaceError as error:
            outcome.problems.append(f"Rondo did not run: {error}")
            outcome.by_precision = {}
            return outcome
    outcome.precision, outcome.ours = max(
        outcome.by_precision.items(),
        key=lambda item: statistics.median(speed(row, run) for run in item[1]),
    )
    return outcome
