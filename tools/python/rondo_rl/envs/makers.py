"""What is pickled: a function that makes the environment in an actor."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from rondo_rl.common.monitor import without_files
from rondo_rl.envs import layers, module_variables
from rondo_rl.envs.vectors import Parts


class Rows(gymnasium.vector.SyncVectorEnv):
    rondo_rows_differ = True  # so the bridge does not expect the last to play as the first


def of_rows(rows: list[Any]) -> Callable[[], Any]:
    """An actor loads the pickle anew for each copy, so the rows are that copy's alone."""
    return functools.partial(from_rows, rows)


def from_rows(rows: list[Any], /) -> Any:
    if len(rows) == 1:
        return rows[0]
    ready = [functools.partial(layers.for_training, row) for row in rows]
    return Rows(ready)


class Factory:
    """The user's function with its own signature, and the ids that it needs registered."""

    def __init__(self, function: Any, specs: list[EnvSpec], stacks: list[tuple[int, Any]]) -> None:
        self.function, self.specs, self.stacks = function, specs, stacks
        self.variables: module_variables.Changes = {}

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def __call__(self, **keywords: Any) -> Any:
        for spec in self.specs:
            if isinstance(spec.entry_point, str):  # first, since its module may register the id
                gymnasium.envs.registration.load_env_creator(spec.entry_point)
            gymnasium.registry[spec.id] = spec
        module_variables.apply(self.variables)
        with without_files():
            return Parts(stacks=self.stacks).stacked(self.function(**keywords))
