"""Notices what the user changes in environments of which training has only copies."""

import contextlib
import dataclasses
import types
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from rondo_rl.envs import layers, module_variables, pickling, state

# It runs after each round, so larger values are known by their identity alone.
MOST_ITEMS = 64
MOST_BYTES = 65536
MOST_DEPTH = 3

Snapshot = dict[tuple[int, str], Any]  # by the layer, counted from the inside, and the attribute


def is_record(value: Any) -> bool:
    """As an environment's `config` may be."""
    if isinstance(value, type | gymnasium.Env) or not hasattr(value, "__dict__"):
        return False
    plain = dataclasses.is_dataclass(value) or isinstance(value, types.SimpleNamespace)
    return plain or module_variables.is_written_by_user(type(value))


def summary(value: Any, depth: int = 0) -> Any:
    """None for an object that is not plain data, such as a window that opens at a render."""
    if isinstance(value, int | float | str | np.generic):
        return repr(value)
    if isinstance(value, np.ndarray):
        return value.tobytes() if value.nbytes <= MOST_BYTES else id(value)
    if is_record(value):
        value = vars(value)
    if not isinstance(value, list | tuple | dict):
        return None
    if len(value) > MOST_ITEMS or depth == MOST_DEPTH:
        return id(value)
    parts = value.items() if isinstance(value, dict) else value
    return [summary(part, depth + 1) for part in parts]


def snapshot(env: Any) -> Snapshot:
    return {
        (depth, name): layers.is_idle(layer) or summary(value)
        for depth, layer in enumerate(reversed(list(layers.layers(env))))
        for name, value in state.attributes(layer).items()
    }


def differences(before: Snapshot, after: Snapshot) -> set[tuple[int, str]]:
    return {key for key, value in after.items() if before.get(key) != value}


def changed_by_play(env: Any) -> set[str]:
    """The attributes that hold an episode's state, as far as a short one of a copy shows."""
    with contextlib.closing(layers.for_training(pickling.clone(env))) as copy:
        before = snapshot(copy)
        with state.seeded_globals():
            copy.reset(seed=1)
        changed = differences(before, snapshot(copy))
        pickling.play(copy)
        return {name for _, name in changed | differences(before, snapshot(copy))}


class Watch:
    def __init__(self, rows: list[Any], refresh: Callable[[], object] = lambda: None) -> None:
        self.rows, self.refresh = rows, refresh
        self.snapshots = [snapshot(row) for row in rows]
        self.episode_state = {"_np_random_seed", "_elapsed_steps"}

    def changes(self, unless_played: bool) -> list[str]:
        """The attributes that have changed since the last call, other than by playing.

        Some change rarely in play, so `unless_played` gives none for a row that has been played.
        """
        self.refresh()
        found: set[str] = set()
        for i, row in enumerate(self.rows):
            before, self.snapshots[i] = self.snapshots[i], snapshot(row)
            names = {name for _, name in differences(before, self.snapshots[i])}
            if unless_played and names & self.episode_state:
                continue
            if names - self.episode_state:
                try:
                    self.episode_state |= changed_by_play(row)
                except pickling.Unpicklable:
                    continue  # with no copy to play, a change cannot be told from an episode
            if not (unless_played and names & self.episode_state):
                found |= names - self.episode_state
        return sorted(found)
