"""Seeding, and schedules: functions of the remaining progress, which falls from 1 to 0."""

import random
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Schedule = Callable[[float], float]


def set_random_seed(seed: int, using_cuda: bool = False) -> None:
    """Seeds this process's generators. Training follows from the model's `seed` alone."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
        if using_cuda:
            torch.backends.cudnn.deterministic = True


def safe_mean(arr: ArrayLike) -> float:
    """NaN for no values, and no warning."""
    return float(np.mean(arr)) if np.size(arr) else np.nan


def get_device(device: object = "auto") -> str:
    """The name that a model's `device` takes. The learner decides what "auto" is."""
    return str(device)


@dataclass
class ConstantSchedule:
    val: float

    def __call__(self, progress_remaining: float) -> float:
        return self.val


@dataclass
class LinearSchedule:
    """Moves from `start` to `end` over the first `end_fraction` of training, and stays there."""

    start: float
    end: float
    end_fraction: float

    def __call__(self, progress_remaining: float) -> float:
        done = 1 - progress_remaining
        if done >= self.end_fraction:
            return self.end
        return self.start + (self.end - self.start) * done / self.end_fraction


def get_schedule_fn(value_schedule: float | Schedule) -> Schedule:
    return value_schedule if callable(value_schedule) else ConstantSchedule(float(value_schedule))


FloatSchedule = get_schedule_fn
constant_fn = ConstantSchedule
get_linear_fn = LinearSchedule
