"""Takes a vector apart: Gymnasium's, or one in Stable-Baselines3's style."""

import contextlib
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from rondo_rl.common.vec_env import NORMAL_LIMIT
from rondo_rl.envs import layers, state
from rondo_rl.envs.frame_stack import FrameStack
from rondo_rl.errors import InputError

OURS = "import it from rondo_rl.common.vec_env"
REPORTERS = (
    gymnasium.wrappers.vector.RecordEpisodeStatistics,
    gymnasium.wrappers.vector.DictInfoToList,
    gymnasium.wrappers.vector.HumanRendering,
)


@dataclass
class Parts:
    rows: list[Any] = field(default_factory=list)  # the user's own objects, where there are any
    whole: Any = None  # a Gymnasium vector that has no rows to take out
    factory: Any = None  # makes any of the rows, as far as is known
    stacks: list[tuple[int, Any]] = field(default_factory=list)  # innermost first
    monitors: list[Any] = field(default_factory=list)
    workers: Any = None  # the AsyncVectorEnv of which the rows are copies
    is_frozen: bool = False  # by VecNormalize's training=False
    settings: dict[str, str] = field(default_factory=dict)

    def stacked(self, env: Any) -> Any:
        for count, order in self.stacks:
            env = FrameStack(env, count, order)
        return env


def is_vec_env(value: Any) -> bool:
    return not isinstance(value, type) and all(
        hasattr(type(value), name) for name in ("step_async", "env_method")
    )


def normalization(wrapper: Any) -> dict[str, str]:
    if not type(wrapper).__module__.startswith("rondo_rl."):
        if wrapper.norm_obs:
            raise InputError(
                "Stable-Baselines3's VecNormalize would hand predict normalized observations, and "
                f"the policy normalizes by itself; {OURS}"
            )
        if wrapper.clip_reward != NORMAL_LIMIT:
            raise InputError(f"VecNormalize: clip_reward must be {NORMAL_LIMIT}")
    return {
        "algo.normalize_observations": str(bool(wrapper.norm_obs)).lower(),
        "algo.normalize_rewards": str(bool(wrapper.norm_reward)).lower(),
    }


def stacking(wrapper: Any) -> tuple[int, Any]:
    stack = wrapper.stacked_obs
    parts = getattr(stack, "sub_stacked_observations", None)

    def order(part: Any) -> str:
        return "first" if part.channels_first else "last"

    return stack.n_stack, {k: order(part) for k, part in parts.items()} if parts else order(stack)


def of_vec_env(vector: Any) -> Parts:
    name, ours = layers.library_name(vector), type(vector).__module__.startswith("rondo_rl.")
    if name == "DummyVecEnv" or (name == "SubprocVecEnv" and ours):
        factory = vector.factory if ours and not vector.is_changed else None
        return Parts(list(vector.envs), factory=factory)
    if name == "SubprocVecEnv":
        raise InputError(
            f"Stable-Baselines3's SubprocVecEnv keeps its environments out of reach; {OURS}"
        )
    known = name in ("VecNormalize", "VecFrameStack", "VecMonitor", "VecCheckNan")
    if not known and not (ours and name == "VecTransposeImage"):
        raise InputError(
            f"{type(vector).__name__} cannot be used in training, where each actor has its own "
            "environments; do its work in a gymnasium.Wrapper around each of them"
        )
    parts = of_vec_env(vector.venv)
    if name == "VecNormalize":
        parts.settings |= normalization(vector)
        parts.is_frozen = not vector.training and (vector.norm_obs or vector.norm_reward)
    elif name == "VecFrameStack":
        parts.stacks.append((vector.n_stack, vector.channels_order) if ours else stacking(vector))
    elif name == "VecMonitor":
        parts.monitors.append(vector)
    return parts


def is_data(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(is_data, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float | str | np.generic | np.ndarray | None)


def data_names(env: Any) -> set[str]:
    """The attributes that a worker can safely be asked for: one that it cannot pickle ends it."""
    names = set()
    for layer in layers.layers(env):
        # What is empty now may come to hold a window, or the bodies of Gymnasium's simulators.
        wary = env.render_mode or type(layer).__module__.startswith("gymnasium.")
        for name, value in state.attributes(layer).items():
            empty = value is None or (isinstance(value, list | dict) and not value)
            if is_data(value) and not name.startswith("_np_random") and not (empty and wary):
                names.add(name)
    return names - {"_action_space", "_observation_space", "_metadata"}


def follow_workers(vector: AsyncVectorEnv, rows: list[Any]) -> list[Any]:
    """Gives rows that were made again here the data that the workers' have now."""
    for name in sorted(set.intersection(*map(data_names, rows))):
        for row, value in zip(rows, vector.get_attr(name), strict=True):
            with contextlib.suppress(AttributeError):  # a wrapper's property
                row.set_wrapper_attr(name, value)
    return rows


def of_gymnasium(vector: Any) -> Parts:
    while type(vector) in REPORTERS:
        vector = vector.env
    if type(vector) is SyncVectorEnv:
        return Parts(list(vector.envs))
    if type(vector) is AsyncVectorEnv:
        return Parts(follow_workers(vector, [make() for make in vector.env_fns]), workers=vector)
    return Parts(whole=vector)


def take_apart(env: Any) -> Parts:
    if is_vec_env(env):
        parts = of_vec_env(env)
    else:
        parts = of_gymnasium(env) if isinstance(env, gymnasium.vector.VectorEnv) else Parts([env])
    for part in parts.rows or [parts.whole]:
        layers.refuse_unfit(part)
    return parts
