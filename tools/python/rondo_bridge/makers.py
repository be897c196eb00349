"""From env.name and the other env.* settings to an environment."""

import contextlib
import functools
import importlib
import importlib.metadata
import inspect
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import gymnasium

from rondo_bridge import Refusal, link, named_wrappers, normalizers, pickled, team, wrappers
from rondo_bridge.adaptation import Adaptation
from rondo_bridge.first_row import FirstRow
from rondo_bridge.keywords import FLAGS, keywords_for, parse_value
from rondo_bridge.parameters import Parameters

Maker = Callable[[], Any]
CONVERSIONS = "rondo_conversions"  # as in common/config/env_keywords.h
CRITIC_STATE = "net.critic_state"  # likewise
AGENT_ID = "agent_id"
PETTINGZOO_MODULE = re.compile(r"pettingzoo\.[\w.]+|[\w.]+_v\d+")  # Gymnasium's ids end in -v0

vector_makers: list[Any] = []  # the functions that have returned a vector environment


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


def refuse_pettingzoo_module(name: str) -> None:
    if PETTINGZOO_MODULE.fullmatch(name):
        raise Refusal(f"Gymnasium has no such id; for PettingZoo, write pettingzoo:{name}")


def make_registered(env_id: str, settings: dict[str, str], strict: bool) -> Any:
    register_namespace(env_id)
    parameters = Parameters()
    if settings:
        parameters.add_registered(env_id)
    # Its checker would repeat each warning in each child. `rondo check-env` does that job.
    keywords = {"disable_env_checker": True} | keywords_for(settings, parameters, strict)
    try:
        return without_order_check(gymnasium.make(env_id, **keywords))
    except gymnasium.error.UnregisteredEnv as error:
        refuse_pettingzoo_module(env_id)
        raise Refusal(
            f"{error} If a module registers it, write gym:MODULE:{env_id}; for a function that "
            "makes it, gym:MODULE:FUNCTION"
        ) from None
    except gymnasium.error.Error as error:
        raise Refusal(str(error)) from None


def width_parameter(function: Any) -> inspect.Parameter | None:
    with contextlib.suppress(TypeError, ValueError):
        return inspect.signature(function).parameters.get("num_envs")
    return None


def make_with(function: Any, settings: dict[str, str], strict: bool, width: int) -> Any:
    """It is given `width` as num_envs only if it needs that, or is known to make vectors."""
    parameters = Parameters()
    if settings:
        parameters.add_maker(function)
    keywords = keywords_for(settings, parameters, strict)
    parameter = None if "num_envs" in keywords else width_parameter(function)
    if not parameter or (
        parameter.default is not parameter.empty and function not in vector_makers
    ):
        env = function(**keywords)
        if not parameter or not isinstance(env, gymnasium.vector.VectorEnv):
            return env
        vector_makers.append(function)
        env.close()
        link.heartbeat()
    env = function(num_envs=width, **keywords)
    if not isinstance(env, gymnasium.vector.VectorEnv):
        return env
    if env.num_envs != width:
        env.close()
        raise Refusal(f"with num_envs={width}, it makes a vector of {env.num_envs} environments")
    return FirstRow(env, resizable=True)


def pettingzoo_factory(rest: str) -> Any:
    """From MODULE[:FACTORY]. Parallel is preferred, since all its agents act in one exchange."""
    module_name, colon, attribute = rest.partition(":")
    module = import_users_module(module_name)
    names = (attribute,) if colon else ("parallel_env", "env", "raw_env")
    for name in names:
        if callable(function := getattr(module, name, None)):
            return function
    raise Refusal(
        f"the module {module_name} has no function or class called {' or '.join(names)}; write "
        "pettingzoo:MODULE or pettingzoo:MODULE:FACTORY, as in pettingzoo:mpe2.simple_spread_v4"
    )


def take_flag(settings: dict[str, str], key: str) -> bool:
    given = [settings.pop(name) for name in list(settings) if name.lower() == key] or ["false"]
    flag = (FLAGS | {"0": False, "1": True}).get(given[0].strip().lower())
    if flag is None:
        raise Refusal(f"env.{key} must be true or false, not {given[0]!r}")
    return flag


def make_team(rest: str, settings: dict[str, str], training: bool, found: list[Any]) -> Any:
    settings = dict(settings)
    agent_id, has_state = take_flag(settings, AGENT_ID), take_flag(settings, CRITIC_STATE)
    zoo = make_with(pettingzoo_factory(rest), settings, True, 1)
    if not team.is_pettingzoo(zoo):
        single = isinstance(zoo, gymnasium.Env | gymnasium.vector.VectorEnv)
        raise Refusal(
            f"it makes a {type(zoo).__name__}, and Rondo needs a ParallelEnv or an AECEnv"
            + ("; for a Gymnasium environment, write gym:MODULE:FUNCTION" if single else "")
        )
    env = team.team_of(named_wrappers.wrap_pettingzoo(zoo, found), agent_id, has_state, training)
    adaptation = Adaptation()
    normalizers.hand_over(env, training, adaptation)
    if env.mask_reader:
        adaptation.notes.append(f"{env.mask_reader.place} masks the actions")
    adaptation.attach(env)
    return env


def make(name: str, settings: dict[str, str], training: bool, strict: bool, width: int) -> Any:
    if name == pickled.NAME:
        return pickled.prepare(make_with(pickled.load(), settings, strict, width))
    family, _, rest = name.partition(":")
    if family != "gym":
        module = importlib.import_module(f"rondo_bridge.{family}")
        parameters = Parameters()
        parameters.add_maker(module.Settings)
        return module.make(rest, training, **keywords_for(settings, parameters, False))
    module_name, colon, attribute = rest.rpartition(":")
    if not colon:
        return make_registered(attribute, settings, strict)
    function = getattr(import_users_module(module_name), attribute, None)
    if callable(function):
        return make_with(function, settings, strict, width)
    if attribute.isidentifier() and attribute not in gymnasium.registry:
        refuse_pettingzoo_module(f"{module_name}.{attribute}")
        raise Refusal(f"the module {module_name} has no function or class called {attribute}")
    return make_registered(attribute, settings, strict)


def leaves_history(name: str, settings: dict[str, str]) -> bool:
    """Whether env.history is given and is no keyword argument, so that the actor stacks frames."""
    given = {key.lower(): text for key, text in settings.items()}
    family, _, rest = name.partition(":")
    if "history" not in given or given.get(CONVERSIONS) == "1":
        return False
    if family == "dmc":  # its own is for pictures
        pixels = given.get("from_pixels", "false")
        return not FLAGS.get(pixels.strip().lower(), parse_value(pixels))
    module_name, colon, attribute = rest.rpartition(":")
    if name == pickled.NAME:
        function = pickled.load()
    elif family == "pettingzoo":
        function = pettingzoo_factory(rest)
    elif family == "gym":
        function = getattr(import_users_module(module_name), attribute, None) if colon else None
    else:
        return False
    parameters = Parameters()
    if callable(function):
        parameters.add_maker(function)
    else:
        register_namespace(attribute)
        parameters.add_registered(attribute)
    return all(key.lower() != "history" for key in parameters.named)


def make_checked(name: str, settings: dict[str, str], training: bool, width: int = 1) -> Any:
    """`width` is for a function that makes a vector environment of any size."""
    settings = dict(settings)
    original = settings.pop(CONVERSIONS, None) == "1"
    # In a run of 0.1.0, it is a keyword like any other.
    named = named_wrappers.parse("" if original else settings.pop(named_wrappers.KEY, ""))
    family, _, rest = name.partition(":")
    home = "pettingzoo.utils" if family == "pettingzoo" else "gymnasium.wrappers"
    try:
        # First, since a wrapper's package may be the one that registers the id.
        found = [(wrapper, wrapper.find(import_users_module, home)) for wrapper in named]
        if not original and leaves_history(name, settings):
            settings = {key: text for key, text in settings.items() if key.lower() != "history"}
        if family == "pettingzoo":
            return make_team(rest, settings, training, found)
        env = make(name, settings, training, strict=not original, width=width)
    except ModuleNotFoundError as error:
        raise Refusal(
            f"{error}; install it with `{sys.executable} -m pip install`, or choose another Python "
            "with --python"
        ) from None
    except TypeError as error:
        for key in settings:
            if f"unexpected keyword argument '{key}'".lower() in str(error).lower():
                raise Refusal(f"env.{key}: it takes no such keyword argument") from None
        raise
    if isinstance(env, gymnasium.vector.VectorEnv):
        env = FirstRow(env, resizable=False)
    if team.is_pettingzoo(env):
        raise Refusal(f"it is a PettingZoo environment; write pettingzoo:{rest}")
    if not isinstance(env, gymnasium.Env):
        kind = f"{type(env).__module__}.{type(env).__name__}"
        raise Refusal(f"it makes a {kind}, and Rondo needs a single gymnasium.Env, or a VectorEnv")
    return wrappers.adapt(named_wrappers.wrap(env, found), training, original)


def maker(name: str, settings: dict[str, str], training: bool) -> Maker:
    return functools.partial(make_checked, name, settings, training)
