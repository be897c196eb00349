"""An environment's wrappers: those that training leaves out, and those that it refuses."""

from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium import wrappers

from rondo_rl.errors import InputError

LIBRARIES = ("rondo_rl", "stable_baselines3")
FOR_VIEWERS = (wrappers.HumanRendering, wrappers.RenderCollection)
CHECKERS = (wrappers.PassiveEnvChecker, wrappers.OrderEnforcing)


def layers(env: Any) -> Iterator[Any]:
    """From the outside in."""
    yield env
    if isinstance(env, gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
        yield from layers(env.env)


def library_name(value: Any) -> str:
    """Of a class of ours or of Stable-Baselines3's, which is never imported. Otherwise empty."""
    kind = type(value)
    return kind.__name__ if kind.__module__.partition(".")[0] in LIBRARIES else ""


def is_monitor(layer: Any) -> bool:
    return library_name(layer) == "Monitor"


def is_idle(layer: Any) -> bool:
    """Whether training is the same without it."""
    return is_monitor(layer) or type(layer) in FOR_VIEWERS + CHECKERS


def for_training(env: Any) -> Any:
    """Changes a copy, so that it opens no window and writes no monitor's file."""
    if isinstance(env, gymnasium.vector.SyncVectorEnv):
        env.envs = [for_training(row) for row in env.envs]
    if not isinstance(env, gymnasium.Env):
        return env
    *outer, env = layers(env)
    if env.render_mode == "human":
        env.render_mode = None
    for depth, layer in reversed(list(enumerate(outer))):
        if not is_idle(layer):
            layer.env, env = env, layer
        elif is_monitor(layer) and any(
            isinstance(above, gymnasium.RewardWrapper) for above in outer[:depth]
        ):  # the bridge reports the returns from under this
            env = wrappers.RecordEpisodeStatistics(env, stats_key=f"monitor_{depth}")
    return env


def refuse_unfit(env: Any) -> None:
    for layer in layers(env):
        name = type(layer).__name__
        if isinstance(layer, wrappers.RecordVideo | wrappers.vector.RecordVideo):
            raise InputError(
                f"{name}: every copy in training would write the same files; train without it, "
                "and record the trained model"
            )
        normalizers = (wrappers.NormalizeObservation, wrappers.vector.NormalizeObservation)
        if isinstance(layer, normalizers) and layer.update_running_mean:
            raise InputError(
                f"{name}: the policy normalizes by itself, so predict takes raw observations; "
                "leave the wrapper out, or use rondo_rl.common.vec_env.VecNormalize"
            )
        if is_monitor(layer) and layer.reset_keywords:
            raise InputError("Monitor: reset_keywords cannot be used, since training passes none")
