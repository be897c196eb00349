"""The settings that a model's arguments stand for, and the argument behind each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from rondo_rl.errors import InputError
from rondo_rl.models.schedules import as_factors


def refuse(name: str, value: object, reason: str) -> NoReturn:
    raise InputError(f"{name}={value!r} is not supported: {reason}")


def require(name: str, value: object, allowed: tuple[object, ...], reason: str) -> None:
    if value not in allowed:
        refuse(name, value, reason)


def real(name: str, value: Any) -> float:
    if not isinstance(value, Real):
        raise InputError(f"{name} must be a number, and is {value!r}")
    return float(value)


def whole(name: str, value: Any, least: int = 1) -> int:
    if not real(name, value).is_integer() or value < least:
        raise InputError(f"{name} must be a whole number from {least} up, and is {value!r}")
    return int(value)


def text_of(value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return str(value)


@dataclass
class Translation:
    """For one call of `learn`: `steps` more steps, after `done` on the model's count."""

    done: int
    steps: int
    chosen: Mapping[str, Any]  # the model's `settings`, which have the last word
    settings: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    envs: int = 1
    round_steps: int = 1
    moves: bool = False  # a schedule depends on where this call ends

    def set(self, key: str, value: object, argument: str | None = None) -> None:
        self.settings[key] = text_of(value)
        if argument:
            self.origins[key] = argument

    def copy(self, model: object, **keys: str) -> None:
        """For arguments whose numbers mean the same here, as in gamma="algo.gamma"."""
        for argument, key in keys.items():
            value = getattr(model, argument)
            real(argument, value)
            self.set(key, value, argument)

    def count(self, key: str, otherwise: int) -> int:
        """A number that other settings are computed from, and that `settings` may hold."""
        value = self.chosen.get(key, otherwise)
        return whole(key, int(value) if isinstance(value, str) and value.isdigit() else value)

    def set_rollout(self, rollout: int, argument: str) -> int:
        self.set("run.rollout", rollout, argument)
        rollout = self.count("run.rollout", rollout)
        self.round_steps = rollout * self.envs
        return rollout

    def set_schedule(self, key: str, value: Any, argument: str) -> None:
        if callable(value):
            self.moves = True
            value, factors = as_factors(argument, value, self.done, self.steps, self.round_steps)
            if factors:
                self.set(f"{key}_factors", factors, argument)
        self.set(key, real(argument, value), argument)

    def set_clip_norm(self, max_grad_norm: Any) -> None:
        if real("max_grad_norm", max_grad_norm) == 0:
            refuse("max_grad_norm", 0, "it leaves no gradient; for no limit, give math.inf")
        self.set("algo.clip_norm", 0 if max_grad_norm == np.inf else max_grad_norm, "max_grad_norm")

    def reword(self, message: str) -> str:
        """Puts the user's argument before each setting that the learner's message names."""

        def named(match: re.Match[str]) -> str:
            argument = self.origins.get(match[1])
            return f"{argument} ({match[0]})" if argument else match[0]

        pattern = r"(?<![\w./])([a-z]+\.[a-z_]+)\b(?:=[^\s:;,]+)?"
        return re.sub(pattern, named, message.replace("command line: ", ""))
