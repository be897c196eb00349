"""Compares objects by what they hold."""

import contextlib
import random
import types
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

ATOMS = (type(None), int, str, bytes, types.ModuleType, types.CodeType)
CLASS_PLUMBING = ("__dict__", "__weakref__", "__slotnames__")
# An environment's records of how it was made, and what only draws it.
INCIDENTAL = {"spec", "_cached_spec", "_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs"}
INCIDENTAL |= {"render_mode", "mujoco_renderer"}


def attributes(env: Any) -> dict[str, Any]:
    """A simulator's data is left out too, since each reset clears it."""
    return {
        name: value
        for name, value in vars(env).items()
        if name not in INCIDENTAL and type(value).__name__ != "MjData"
    }


def parts_of(value: Any) -> Any:
    if isinstance(value, type):  # one that a function defines anew at each call
        own = {name: part for name, part in vars(value).items() if name not in CLASS_PLUMBING}
        return value.__qualname__, value.__bases__, own
    if type(value) is gymnasium.wrappers.RecordEpisodeStatistics:  # it holds times of day
        return value.env
    if isinstance(value, gymnasium.Env):
        return {name: part for name, part in attributes(value).items() if part is not None}
    if isinstance(value, gymnasium.Space):
        return {name: part for name, part in vars(value).items() if name != "_np_random"}
    if isinstance(value, types.FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, cells
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype.str, value.shape, value.tobytes()
    try:
        parts = value.__reduce_ex__(4)
    except Exception:  # it lives in a C library, or is a descriptor
        return [getattr(value, name, None) for name in ("fget", "__func__")]
    return [list(part) if isinstance(part, Iterator) else part for part in parts]


def contents(value: Any, seen: dict[int, tuple[Any, Any]] | None = None) -> Any:
    """Nested lists, which are equal for two objects that hold the same."""
    if isinstance(value, ATOMS) or (isinstance(value, type) and "<" not in value.__qualname__):
        return value
    if isinstance(value, float):
        return [float, repr(value)]
    seen = {} if seen is None else seen
    if id(value) not in seen:
        seen[id(value)] = value, "a cycle"  # holding the value keeps its id from another
        if type(value) is dict:
            parts = sorted(value.items(), key=lambda item: repr(item[0]))
        elif type(value) in (set, frozenset):
            parts = sorted(value, key=repr)
        else:
            parts = value if type(value) in (list, tuple) else [parts_of(value)]
        seen[id(value)] = value, [contents(part, seen) for part in (type(value), *parts)]
    return seen[id(value)][1]


@contextlib.contextmanager
def seeded_globals() -> Iterator[None]:
    """For environments that draw from the global generators. The caller's streams go on after."""
    saved = random.getstate(), np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(saved[0])
        np.random.set_state(saved[1])


def contents_at_start(env: Any) -> Any:
    """Resets it, so that what is left of an episode makes no difference."""
    with seeded_globals():
        env.reset(seed=0)
    return contents(env)
