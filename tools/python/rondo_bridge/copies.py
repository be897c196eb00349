"""Makes one copy of an environment, ready for what Rondo will do with it."""

import contextlib
import random
import sys
from typing import Any

import numpy as np

from rondo_bridge import hooks, link, opengl
from rondo_bridge.makers import Maker, maker


def is_rondos_own(name: str) -> bool:
    """Atari and DeepMind Control, whose copies are known to be independent."""
    return name.startswith(("atari:", "dmc:"))


def is_ale(env: Any) -> bool:
    module = sys.modules.get("ale_py.env")
    return module is not None and type(env.unwrapped) is module.AtariEnv


def seed_global_generators(seed: int | None) -> None:
    random.seed(seed)
    np.random.seed(seed)


def seed_globally_at_resets(env: Any) -> None:
    """For a copy with a process to itself, where a seed set on import would make all draw alike."""
    reset = env.reset

    def seed_and_reset(*words: Any, **keywords: Any) -> Any:
        if keywords.get("seed") is not None:
            seed_global_generators(keywords["seed"])
        return reset(*words, **keywords)

    env.reset = seed_and_reset


def make_drawing(name: str, settings: dict[str, str], training: bool) -> Any:
    """Many environments set their canvas up only if they are made with a render mode."""
    hooks.prepare_sdl()
    opengl.choose()
    if "render_mode" not in settings:
        with contextlib.suppress(Exception):  # a fault of another kind shows again below
            return maker(name, settings | {"render_mode": "rgb_array"}, training)()
    return maker(name, settings, training)()


def copy_maker(name: str, settings: dict[str, str], training: bool, draws: bool) -> Maker:
    def make() -> Any:
        link.heartbeat()
        if draws and not is_rondos_own(name):
            env = make_drawing(name, settings, training)
        else:
            env = maker(name, settings, training)()
        if is_ale(env):
            from rondo_bridge import ale_seeding

            ale_seeding.speed_up(env.unwrapped)
        return env

    return make


def close(env: Any) -> None:
    link.heartbeat()
    env.close()
