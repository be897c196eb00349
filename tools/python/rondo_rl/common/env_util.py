"""Vectors from an id or a function."""

import functools
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from rondo_bridge.makers import register_namespace

from rondo_rl.common.atari_wrappers import AtariWrapper
from rondo_rl.common.monitor import SUFFIX, Monitor
from rondo_rl.common.vec_env import DummyVecEnv
from rondo_rl.envs.layers import layers

Keywords = dict[str, Any] | None


def unwrap_wrapper(env: Any, wrapper_class: type) -> Any:
    return next((layer for layer in layers(env) if isinstance(layer, wrapper_class)), None)


def is_wrapped(env: Any, wrapper_class: type) -> bool:
    return unwrap_wrapper(env, wrapper_class) is not None


def make_with_pictures(env_id: str | EnvSpec, keywords: dict[str, Any]) -> Any:
    """In the mode rgb_array if its class has that, so that a vector can render."""
    if isinstance(env_id, str):
        register_namespace(env_id)
    spec = env_id if isinstance(env_id, EnvSpec) else gymnasium.registry.get(env_id)
    entry = spec and spec.entry_point
    metadata = getattr(load_env_creator(entry) if isinstance(entry, str) else entry, "metadata", {})
    if isinstance(metadata, dict) and "rgb_array" in metadata.get("render_modes", ()):
        try:
            return gymnasium.make(env_id, **{"render_mode": "rgb_array"} | keywords)
        except TypeError as error:
            if "render_mode" not in str(error):
                raise
    return gymnasium.make(env_id, **keywords)


def make_row(
    make: Callable[[], Any], monitor: Callable[[Any], Any], wrap: Callable[[Any], Any] | None
) -> Any:
    env = monitor(make())
    return wrap(env) if wrap else env


def make_vec_env(
    env_id: str | Callable[..., Any],
    n_envs: int = 1,
    seed: int | None = None,
    start_index: int = 0,
    monitor_dir: str | PathLike[str] | None = None,
    wrapper_class: Callable[..., Any] | None = None,
    env_kwargs: Keywords = None,
    vec_env_cls: Callable[..., Any] | None = None,
    vec_env_kwargs: Keywords = None,
    monitor_kwargs: Keywords = None,
    wrapper_kwargs: Keywords = None,
) -> Any:
    """`seed` is for this vector's own resets. The model's seed decides training's episodes."""
    make = (
        functools.partial(make_with_pictures, env_id, env_kwargs or {})
        if isinstance(env_id, str)
        else functools.partial(env_id, **env_kwargs or {})
    )
    wrap = functools.partial(wrapper_class, **wrapper_kwargs or {}) if wrapper_class else None
    factories = []
    for rank in range(start_index, start_index + n_envs):
        file = None if monitor_dir is None else Path(monitor_dir, f"{rank}.{SUFFIX}")
        monitor = functools.partial(Monitor, filename=file, **monitor_kwargs or {})
        factories.append(functools.partial(make_row, make, monitor, wrap))
    vector = (vec_env_cls or DummyVecEnv)(factories, **vec_env_kwargs or {})
    vector.factory = factories[0]
    if seed is not None:
        vector.seed(seed)
        for rank, space in enumerate(vector.get_attr("action_space"), start_index):
            space.seed(seed + rank)
    return vector


def make_atari_env(
    env_id: str | Callable[..., Any], n_envs: int = 1, seed: int | None = None, **keywords: Any
) -> Any:
    """Takes make_vec_env's arguments. `wrapper_kwargs` are AtariWrapper's."""
    import ale_py  # noqa: F401  (it registers the ids)

    return make_vec_env(env_id, n_envs, seed, wrapper_class=AtariWrapper, **keywords)
