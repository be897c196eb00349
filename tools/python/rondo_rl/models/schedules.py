"""Turns a function of the remaining progress into points that are joined by lines."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rondo_rl.common.utils import Schedule
from rondo_rl.errors import InputError

Floats: TypeAlias = NDArray[np.float64]

MOST_SAMPLES = 100_000
SETTING_BYTES = 4095
EXACT = 1e-6
# With no room for more points, this share of the largest value is the most that one may be off by.
TOLERANCE = 0.01
# Errors are relative, down to values that are this share of the largest.
SMALLEST = 1e-3


def sample(name: str, function: Schedule, progress: Floats) -> Floats:
    values = np.array([float(function(point)) for point in progress.tolist()])
    values[(values < 0) & (values > -1e-12)] = 0  # rounding, at the end of a decay
    for index in np.flatnonzero(~np.isfinite(values) | (values < 0))[:1]:
        raise InputError(
            f"{name} gives {values[index]} at a remaining progress of {progress[index]:g}; "
            "it must be finite, and not negative"
        )
    return values


def fit(name: str, x: Floats, y: Floats, most: int) -> list[int]:
    """The indices of up to `most` points, each added where the lines so far are the most wrong."""
    weight = 1 / (y + SMALLEST * (y.max() or 1))
    kept = sorted({0, len(x) - 1})
    while True:
        error = np.abs(np.interp(x, x[kept], y[kept]) - y)
        worst = int(np.argmax(error * weight))
        if error[worst] * weight[worst] <= EXACT or len(kept) >= most:
            break
        kept = sorted([*kept, worst])
    if error.max() > TOLERANCE * y.max():
        raise InputError(f"{name} bends too often: {most} points joined by lines cannot follow it")
    return kept


def as_factors(
    name: str, function: Schedule, done: int, steps: int, round_steps: int
) -> tuple[float, str]:
    """The largest value and the text of its factors, for `steps` steps that follow `done`.

    As in Stable-Baselines3, a round's updates use the progress at the round's end.
    """
    rounds = -(-steps // round_steps)
    starts = np.linspace(0, rounds - 1, min(rounds, MOST_SAMPLES)).round() * round_steps
    progress = np.maximum(1 - (done + starts + round_steps) / (done + steps), 0)
    values = sample(name, function, progress)
    largest = float(values.max())
    if values.min() == largest:
        return largest, ""
    point_bytes = len(f"{steps}:1.234567e-05,")
    kept = fit(name, starts, values, SETTING_BYTES // point_bytes)
    return largest, ",".join(f"{starts[i]:.0f}:{values[i] / largest:.7g}" for i in kept)


@dataclass
class SampledSchedule:
    """A schedule as a saved model holds it."""

    progress: list[float]
    values: list[float]

    @classmethod
    def of(cls, name: str, function: Schedule) -> "SampledSchedule":
        if isinstance(function, cls):
            return function
        progress = np.linspace(0, 1, 10_001)
        values = sample(name, function, progress)
        kept = fit(name, progress, values, 1000)
        return cls(progress[kept].tolist(), values[kept].tolist())

    def __call__(self, progress_remaining: float) -> float:
        return float(np.interp(progress_remaining, self.progress, self.values))
