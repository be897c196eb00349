"""Gymnasium's spaces as Rondo's fields and actions."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from rondo_bridge import Refusal
from rondo_bridge.adaptation import Adaptation
from rondo_bridge.results import shown

MAX_FIELDS, MAX_RANK, MAX_ACTIONS, MAX_CHOICES, NAME_LETTERS = 16, 4, 64, 1 << 16, 31
DEEPEST_STACK = 16
FLOAT_MAX = float(np.finfo(np.float32).max)

Path = tuple[Any, ...]


def is_channels_first(shape: tuple[int, ...]) -> bool:
    if len(shape) != 3 or shape[0] >= min(shape[1:]):
        return False
    return shape[0] <= 4 or shape[1] == shape[2]


def image_axes(shape: tuple[int, ...], original: bool) -> tuple[int, int] | None:
    """Where the height and width are, if the other axes must be moved or joined into channels."""
    if is_channels_first(shape):
        return 1, 2
    if original or len(shape) < 3:
        return None
    if len(shape) == 3:  # a deep stack of grey frames
        return (1, 2) if shape[0] <= DEEPEST_STACK < min(shape[1:]) else None
    # The two neighbours whose shorter side is the longest. On a tie: a square, then channels last.
    firsts = sorted(range(len(shape) - 1), key=lambda axis: abs(len(shape) - 3 - axis))
    first = max(firsts, key=lambda i: (min(shape[i : i + 2]), shape[i] == shape[i + 1]))
    return first, first + 1


def subscripts(path: Path) -> str:
    return "".join(f"[{key!r}]" for key in path)


def look_up(observation: Any, path: Path) -> Any:
    try:
        for key in path:
            observation = observation[key]
    except (LookupError, TypeError):
        raise Refusal(f"the observation lacks {subscripts(path)}, which its space has") from None
    return observation


def bound(value: float) -> float | None:
    return value if abs(value) < FLOAT_MAX else None


class Field:
    """A leaf of the observation space, and the keys that lead to it."""

    def __init__(
        self, name: str, path: Path, space: Any, original: bool, source: str = "the observation"
    ) -> None:
        self.source = source
        self.name, self.path, self.space, self.original = name, path, space, original
        self.dtype: Any = np.uint8
        self.low, self.high = 0.0, 1.0
        self.shape: tuple[int, ...] = tuple(int(n) for n in space.shape or (1,))
        self.peak = 0.0  # the largest value of the start-up check
        self.one_hot_offsets: Any = None
        self.axis_order: tuple[int, ...] = ()  # if the axes move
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
                f"{self.where()} is a {type(space).__name__}; Rondo takes Box, "
                "Discrete, MultiDiscrete, MultiBinary, and Dict and Tuple of them, so convert it "
                "with a gymnasium.ObservationWrapper"
            )
        if sides := image_axes(self.shape, original):
            others = [axis for axis in range(len(self.shape)) if axis not in sides]
            self.axis_order = (*sides, *others)
            height, width, *channels = (self.shape[axis] for axis in self.axis_order)
            self.shape = (height, width, int(np.prod(channels)))

    def where(self) -> str:
        return self.source + subscripts(self.path)

    def take_bounds(self, box: Any) -> None:
        if box.low.size == 0:
            raise Refusal(f"{self.where()} is empty; leave it out")
        if box.dtype in (np.uint8, np.bool_):
            self.high = max(float(box.high.max()), 1.0)
            return
        self.dtype = np.float32
        self.low, self.high = float(box.low.min()), float(box.high.max())
        if self.low == self.high:
            self.low, self.high = -np.inf, np.inf

    def stays_small(self) -> bool:
        """As MiniGrid's codes do, in a space that goes up to 255."""
        return self.dtype == np.uint8 and 0 < self.peak <= self.high / 8

    def is_plain(self) -> bool:
        """Whether an assignment does all that `write` does."""
        return not self.path and self.dtype == np.float32 and not self.axis_order

    def numbers_of(self, part: Any) -> Any:
        try:
            value = np.asarray(part)
            if value.dtype.kind == "O" and not any(item is None for item in value.flat):
                value = value.astype(np.float64)
            if value.dtype.kind in "biuf":
                return value
        except (TypeError, ValueError):
            pass
        raise Refusal(f"{self.where()} must be numbers, not {shown(part)}")

    def check_whole(self, value: Any) -> None:
        """Bytes and codes would lose a fraction, and bytes would wrap around."""
        wrong = value != np.floor(value) if value.dtype.kind == "f" else np.False_
        if self.original and wrong.any() and value.max() > 1:
            wrong = np.isnan(value)  # the policy was trained without the fractions
        if self.one_hot_offsets is None:
            wrong = wrong | (value < 0) | (value > np.uint8(255))
        if wrong.any():
            raise Refusal(
                f"{self.where()} holds {value[wrong].flat[0]:g} as {value.dtype}, "
                f"which the dtype {self.space.dtype} of its {type(self.space).__name__} cannot; "
                "declare a Box of float32, or convert the observation"
            )

    def write(self, frame: Any, observation: Any) -> None:
        value = self.numbers_of(look_up(observation, self.path) if self.path else observation)
        if value.shape != self.space.shape and (value.size > 1 or np.prod(self.space.shape) > 1):
            raise Refusal(
                f"{self.where()} has the shape {value.shape}, and its space has {self.space.shape}"
            )
        if self.dtype == np.uint8 and value.dtype != np.uint8 and value.dtype != np.bool_:
            self.check_whole(value)
        if self.axis_order:
            moved = value.reshape(self.space.shape).transpose(self.axis_order)
            frame.reshape(moved.shape)[...] = moved
            return
        if self.one_hot_offsets is None:
            frame[...] = value
            return
        index = value.ravel().astype(np.int64) - self.starts
        if ((index < 0) | (index >= self.counts)).any():
            raise Refusal(f"{self.where()} is {value}, outside {self.space}")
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


def fields_of(env: Any) -> list[Field]:
    """A Team has made its own, and may have added to them."""
    if made := getattr(env.unwrapped, "rondo_fields", None):
        return list(made)
    fields: list[Field] = []
    for path, leaf in leaves(env.observation_space):
        name = re.sub(r"[^A-Za-z0-9]", "_", "_".join(map(str, path))) or "observation"
        if len(name) > NAME_LETTERS or any(field.name == name for field in fields):
            name = f"{name[: NAME_LETTERS - 3]}_{len(fields)}"
        fields.append(Field(name, path, leaf, Adaptation.of(env).original))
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
        self.is_plain = space.dtype == np.float32 and len(space.shape) == 1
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
        if self.is_plain:
            return rows.copy()
        # A bound that is not a float32 may have been rounded outwards.
        values = rows.clip(self.low, self.high) if self.continuous else rows + self.low
        return values.astype(self.space.dtype, copy=False).reshape(len(rows), *self.space.shape)

    def table(self) -> list[Any]:
        """Each action of a Discrete space, since looking one up is quicker than converting it."""
        return list(self.convert(np.arange(self.choices[0])[:, None])) if self.single else []

    def describe(self) -> dict[str, Any]:
        if self.continuous:
            return {"low": self.low.tolist(), "high": self.high.tolist()}
        return {"choices": self.choices}
