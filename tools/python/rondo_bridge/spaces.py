"""Gymnasium's spaces as Rondo's fields and actions."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from rondo_bridge import Refusal

MAX_FIELDS, MAX_RANK, MAX_ACTIONS, MAX_CHOICES, NAME_LETTERS = 16, 4, 64, 1 << 16, 31
FLOAT_MAX = float(np.finfo(np.float32).max)

Path = tuple[Any, ...]


def is_channels_first(shape: tuple[int, ...]) -> bool:
    if len(shape) != 3 or shape[0] >= min(shape[1:]):
        return False
    return shape[0] <= 4 or shape[1] == shape[2]


def bound(value: float) -> float | None:
    return value if abs(value) < FLOAT_MAX else None


class Field:
    """A leaf of the observation space, and the keys that lead to it."""

    def __init__(self, name: str, path: Path, space: Any) -> None:
        self.name, self.path, self.space = name, path, space
        self.dtype: Any = np.uint8
        self.low, self.high = 0.0, 1.0
        self.shape: tuple[int, ...] = tuple(int(n) for n in space.shape or (1,))
        self.one_hot_offsets: Any = None
        self.transposed = False
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            self.counts = np.ravel(getattr(space, "nvec", None) if space.shape else space.n)
            self.starts = np.ravel(space.start).astype(np.int64)
            self.one_hot_offsets = np.cumsum(self.counts, dtype=np.int64) - self.counts
            self.shape = (int(self.counts.sum()),)
            return
        if isinstance(space, spaces.Box):
            self.take_bounds(space)
        elif not isinstance(space, spaces.MultiBinary):
            raise Refusal(
                f"the observation{self.where()} is a {type(space).__name__}; Rondo takes Box, "
                "Discrete, MultiDiscrete, MultiBinary, and Dict and Tuple of them, so convert it "
                "with a gymnasium.ObservationWrapper"
            )
        self.transposed = is_channels_first(self.shape)
        if self.transposed:
            self.shape = (*self.shape[1:], self.shape[0])

    def where(self) -> str:
        return "".join(f"[{key!r}]" for key in self.path)

    def take_bounds(self, box: Any) -> None:
        if box.low.size == 0:
            raise Refusal(f"the observation{self.where()} is empty; leave it out")
        if box.dtype in (np.uint8, np.bool_):
            self.high = max(float(box.high.max()), 1.0)
            return
        self.dtype = np.float32
        self.low, self.high = float(box.low.min()), float(box.high.max())
        if self.low == self.high:
            self.low, self.high = -np.inf, np.inf

    def is_plain(self) -> bool:
        """Whether an assignment does all that `write` does."""
        return not self.path and self.one_hot_offsets is None and not self.transposed

    def write(self, frame: Any, observation: Any) -> None:
        for key in self.path:
            observation = observation[key]
        value = np.asarray(observation)
        if value.shape != self.space.shape and (value.size > 1 or np.prod(self.space.shape) > 1):
            raise Refusal(
                f"the observation{self.where()} has the shape {value.shape}, and its space has "
                f"{self.space.shape}"
            )
        if self.one_hot_offsets is None:
            frame[...] = value.transpose(1, 2, 0) if self.transposed else value
            return
        index = value.ravel().astype(np.int64) - self.starts
        if ((index < 0) | (index >= self.counts)).any():
            raise Refusal(f"the observation{self.where()} is {value}, outside {self.space}")
        frame.fill(0)
        frame[self.one_hot_offsets.astype(np.int64) + index] = 1

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "real": self.dtype == np.float32,
            "shape": self.shape if len(self.shape) <= MAX_RANK else [int(np.prod(self.shape))],
            "low": bound(self.low),
            "high": bound(self.high),
        }


def leaves(space: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield path, space
        return
    parts = space.spaces
    for key, part in parts.items() if isinstance(space, spaces.Dict) else enumerate(parts):
        yield from leaves(part, (*path, key))


def fields_of(space: Any) -> list[Field]:
    fields: list[Field] = []
    for path, leaf in leaves(space):
        name = re.sub(r"[^A-Za-z0-9]", "_", "_".join(map(str, path))) or "observation"
        if len(name) > NAME_LETTERS or any(field.name == name for field in fields):
            name = f"{name[: NAME_LETTERS - 3]}_{len(fields)}"
        fields.append(Field(name, path, leaf))
    if not 1 <= len(fields) <= MAX_FIELDS:
        raise Refusal(
            f"the observation has {len(fields)} parts, and Rondo takes 1 to {MAX_FIELDS}; "
            "gymnasium.wrappers.FlattenObservation joins them"
        )
    return fields


class Actions:
    """Rondo's actions are rows of choices that count from 0, or of bounded floats."""

    def __init__(self, space: Any) -> None:
        self.space = space
        self.single = isinstance(space, spaces.Discrete)
        if self.single or isinstance(space, spaces.MultiDiscrete):
            self.low = np.ravel(space.start).astype(np.int64)
            self.high = self.low + np.ravel(space.n if self.single else space.nvec) - 1
        elif isinstance(space, spaces.Box):
            self.low, self.high = space.low.ravel(), space.high.ravel()
        else:
            raise Refusal(
                f"the action is a {type(space).__name__}; Rondo takes Discrete, MultiDiscrete and "
                "Box, so convert it with a gymnasium.ActionWrapper"
            )
        self.continuous = space.dtype.kind == "f"
        self.dtype = np.float32 if self.continuous else np.int32
        self.count = self.low.size
        self.start = int(self.low[0]) if self.single else 0
        self.widths = self.high.astype(np.float64) - self.low
        self.check()
        self.choices = [] if self.continuous else [int(width) + 1 for width in self.widths]

    def check(self) -> None:
        if not 1 <= self.count <= MAX_ACTIONS:
            raise Refusal(f"an action has {self.count} numbers, and Rondo takes 1 to {MAX_ACTIONS}")
        if self.continuous and not ((self.widths > 0) & (self.widths < FLOAT_MAX)).all():
            raise Refusal(f"the action space {self.space} needs finite bounds, low below high")
        if not self.continuous and (self.widths + 1).sum() > MAX_CHOICES:
            raise Refusal(f"the action space {self.space} has more than {MAX_CHOICES} choices")

    def convert(self, rows: Any) -> Any:
        """An action for each row. They are copies, since an environment may keep or change one."""
        if self.single:
            choices = rows[:, 0].astype(self.space.dtype)
            return choices + self.start if self.start else choices
        # A bound that is not a float32 may have been rounded outwards.
        values = np.clip(rows, self.low, self.high) if self.continuous else rows + self.low
        return values.astype(self.space.dtype).reshape(len(rows), *self.space.shape)

    def describe(self) -> dict[str, Any]:
        if self.continuous:
            return {"low": self.low.tolist(), "high": self.high.tolist()}
        return {"choices": self.choices}
