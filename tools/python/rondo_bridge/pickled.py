"""The file of --env-pickle, which rondo_rl's environments.py writes.

Its path comes from this process's command line alone, never from a learner or a run.
"""

import linecache
import pickle
import sys
from pathlib import Path
from typing import Any

from rondo_bridge import Refusal, hooks

NAME = "gym:pickled"  # as in actor/env/plugin.c

contents: dict[str, Any] = {}


def read(paths: list[str]) -> None:
    """Takes over the caller's import path, and its sources for tracebacks. No user's code runs."""
    for path in paths:
        contents.update(pickle.loads(Path(path).read_bytes()))
        sys.path[:] = dict.fromkeys(contents["path"] + sys.path)
        for name, lines in contents["sources"].items():
            linecache.cache[name] = (0, None, lines, name)


def load() -> Any:
    """The function that makes the environment. Each copy has its own, so they share no object."""
    if not contents.get("maker"):
        raise Refusal("the file of --env-pickle holds no environment")
    hooks.prepare_sdl()
    return pickle.loads(contents["maker"])


def prepare(env: Any) -> Any:
    """Takes away what serves only the caller's process: windows and monitors."""
    from rondo_rl.envs.layers import for_training

    return for_training(env)
