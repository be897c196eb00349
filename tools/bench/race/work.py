"""What a row asks of both sides, and what a run of one side did."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from .process import RaceError

# By Rondo's names. The peers' programs read the same table, so that the sides cannot drift apart.
Settings = dict[str, Any]


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: Literal["steps/s", "updates/s", "seconds", "% busy"]
    peer: str | None = None
    target: float | None = None  # a ratio; without a peer, Rondo's own result
    settings: Settings = field(default_factory=dict)
    preset: str | None = None  # only where Rondo runs alone
    peer_steps: int | None = None  # fewer than Rondo's, for a slow peer
    goal: tuple[str, float] | None = None  # a key of an evaluation, and the value to stop at
    update: str | None = None  # a name in `rondo bench updates`, to time instead of training
    device: str = "cpu"
    seeds: int = 1  # trained together; steps and updates are their sums
    precisions: tuple[str, ...] = ("fp32",)  # Rondo tries each, and races its fastest

    def job(self, seed: int) -> Settings:
        quiet = {} if self.goal else {"eval.episodes": 0}
        return {**self.settings, **quiet, "run.device": self.device, "run.seed": seed}


@dataclass(frozen=True)
class Run:
    seconds: float
    updates: int = 0
    steps: int = 0
    score: float | None = None
    busy: float | None = None  # Rondo's learner, from 0 to 1
    multiply_adds: float | None = None  # in one of Rondo's updates
    compile_seconds: float | None = None  # a peer's, which are not among its seconds


def needs_mujoco(settings: Settings) -> bool:
    """The rows take no other environment from Gymnasium."""
    return str(settings.get("env.name")).startswith("gym:")


def measurement(row: Row, run: Run) -> float:
    if row.goal:
        return run.seconds if run.score is not None and run.score >= row.goal[1] else math.inf
    if row.unit == "% busy":
        return 100 * (run.busy or 0)
    return (run.steps if row.unit == "steps/s" else run.updates) / run.seconds


def check_work(job: Settings, run: Run, side: str, seeds: int = 1) -> None:
    """Fails unless a side's counters show the job's steps and updates, to within a round."""
    round_steps = job["run.shards"] * job["run.envs"] * job["run.rollout"]
    if job["algo.name"] in ("ppo", "pqn"):
        round_updates, start = job["algo.epochs"] * round_steps / job["algo.batch"], 0
        slack = 0
    else:
        round_updates, start = job["algo.updates"], job["replay.start"]
        slack = round_updates
    due = (run.steps - seeds * start) / round_steps * round_updates
    if not 0 <= run.steps - seeds * job["run.steps"] <= seeds * round_steps:
        raise RaceError(f"{side} took {run.steps} steps, not {seeds * job['run.steps']}")
    if abs(run.updates - due) > seeds * slack:
        raise RaceError(f"{side} made {run.updates} updates in {run.steps} steps, not {due:.0f}")
