"""From env.name and the other env.* settings to an environment."""

import ast
import contextlib
import functools
import importlib
import importlib.metadata
import inspect
import json
import os
import sys
from collections.abc import Callable
from typing import Any

import gymnasium

from rondo_bridge import Refusal

Maker = Callable[[], Any]


def parse_value(text: str) -> Any:
    """JSON, or a Python literal, or else the text itself. Nothing is evaluated."""
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            return parse(text)
    return text


def respell(keywords: dict[str, Any], function: Any) -> dict[str, Any]:
    """Rondo's keys are in lower case, and a parameter may not be."""
    try:
        names = list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return keywords
    spelling = {name.lower(): name for name in names} | {name: name for name in names}
    return {spelling.get(key, key): value for key, value in keywords.items()}


def import_users_module(name: str) -> Any:
    # Only now, so that no file there can stand in for a module that the bridge needs.
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    if name.endswith(".py") or not all(part.isidentifier() for part in name.split(".")):
        raise Refusal(f"'{name}' is not a module's name; for envs/maze.py, write envs.maze")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise Refusal(
            f"there is no module {name} in {os.getcwd()} or in {sys.executable}; start from its "
            "directory, install it, or add its directory to PYTHONPATH"
        ) from None


def register_namespace(env_id: str) -> None:
    """Gymnasium no longer loads the packages that announce environments, as MinAtar does."""
    namespace, slash, _ = env_id.partition("/")
    if not slash or any(known.startswith(f"{namespace}/") for known in gymnasium.registry):
        return
    if namespace == "ALE":
        importlib.import_module("ale_py")
        return
    for entry in importlib.metadata.entry_points(group="gymnasium.envs", name=namespace):
        entry.load()()


def without_order_check(env: Any) -> Any:
    """Rondo never steps before a reset, and each wrapper costs time."""
    if type(env) is gymnasium.wrappers.TimeLimit:
        env.env = without_order_check(env.env)
    return env.env if type(env) is gymnasium.wrappers.OrderEnforcing else env


def make_registered(env_id: str, keywords: dict[str, Any]) -> Any:
    register_namespace(env_id)
    entry = getattr(gymnasium.registry.get(env_id), "entry_point", None)
    if keywords and isinstance(entry, str):
        entry = gymnasium.envs.registration.load_env_creator(entry)
    # Its checker would repeat each warning in each child. `rondo check-env` does that job.
    keywords = {"disable_env_checker": True} | respell(keywords, entry)
    try:
        return without_order_check(gymnasium.make(env_id, **keywords))
    except gymnasium.error.UnregisteredEnv as error:
        raise Refusal(
            f"{error} If a module registers it, write gym:MODULE:{env_id}; for a function that "
            "makes it, gym:MODULE:FUNCTION"
        ) from None
    except gymnasium.error.Error as error:
        raise Refusal(str(error)) from None


def make(name: str, keywords: dict[str, Any], training: bool) -> Any:
    family, _, rest = name.partition(":")
    if family != "gym":
        return importlib.import_module(f"rondo_bridge.{family}").make(rest, training, **keywords)
    module_name, colon, member = rest.rpartition(":")
    if not colon:
        return make_registered(member, keywords)
    function = getattr(import_users_module(module_name), member, None)
    if callable(function):
        return function(**respell(keywords, function))
    if member.isidentifier() and member not in gymnasium.registry:
        raise Refusal(f"the module {module_name} has no function or class called {member}")
    return make_registered(member, keywords)


def make_checked(name: str, settings: dict[str, str], training: bool) -> Any:
    try:
        env = make(name, {key: parse_value(text) for key, text in settings.items()}, training)
    except ModuleNotFoundError as error:
        raise Refusal(
            f"{error}; install it with `{sys.executable} -m pip install`, or choose another Python "
            "with --python"
        ) from None
    except TypeError as error:
        for key in settings:
            if f"unexpected keyword argument '{key}'" in str(error):
                raise Refusal(f"env.{key}: it takes no such keyword argument") from None
        raise
    if not isinstance(env, gymnasium.Env):
        kind = f"{type(env).__module__}.{type(env).__name__}"
        raise Refusal(f"it makes a {kind}, and Rondo needs a single gymnasium.Env")
    return env


def maker(name: str, settings: dict[str, str], training: bool) -> Maker:
    return functools.partial(make_checked, name, settings, training)
