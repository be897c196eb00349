"""Finds the settings that make an environment, so that the commands and remote actors can too."""

import ast
import contextlib
import dataclasses
import functools
import json
import re
import subprocess
import sys
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from rondo_bridge.keywords import FLAGS, parse_value

from rondo_rl.envs import layers, module_variables, state

OWN_KEYS = ("name", "data", "map", "pixels", "frame_stack", "wrappers", "history")
PLAIN_TEXT = re.compile(r"[\w.,:/+\-\[\](){}' ]{1,200}")
LIST_REGISTRY = """
import contextlib, importlib, json, sys
with contextlib.redirect_stdout(sys.stderr):
    import gymnasium
    importlib.import_module(sys.argv[1])
print()
print(json.dumps({name: repr(spec) for name, spec in gymnasium.registry.items()}))
"""


def without_addresses(text: str) -> str:
    return re.sub(r" at 0x\w+", "", text)


@functools.cache
def registry_after_import(module: str) -> dict[str, str]:
    """As a new process has it. This one's also has what the user's script registered."""
    words = [sys.executable, "-c", LIST_REGISTRY, module]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else {}


def name_of(spec: EnvSpec) -> str | None:
    """The env.name of a registered id, unless only this process knows it."""
    entry = spec.entry_point
    module = entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "")
    if not module or module == "__main__":
        return None
    module = "gymnasium" if module.startswith("gymnasium.") else module
    if module_variables.is_users(module) and module_variables.changed():
        return None
    known = registry_after_import(module).get(spec.id, "")
    if without_addresses(known) != without_addresses(repr(spec)) or spec.id.isidentifier():
        return None
    plain = module == "gymnasium" or spec.namespace == "ALE"
    return f"gym:{spec.id}" if plain else f"gym:{module}:{spec.id}"


def portable(spec: EnvSpec) -> EnvSpec:
    """With the class itself, since an actor's __main__ is another."""
    entry = spec.entry_point
    if isinstance(entry, str) and entry.startswith("__main__:"):
        entry = load_env_creator(entry)
    return dataclasses.replace(spec, entry_point=entry)


def text_of(value: Any) -> str | None:
    """What the bridge reads back as this very value."""
    text = json.dumps(value) if isinstance(value, bool) else repr(value)
    if type(value) is str and value.lower() not in FLAGS and parse_value(value) is value:
        text = value
    elif not isinstance(value, bool):
        with contextlib.suppress(ValueError, SyntaxError):
            same = state.contents(ast.literal_eval(text)) == state.contents(value)
            return text if same and PLAIN_TEXT.fullmatch(text) else None
        return None
    return text if PLAIN_TEXT.fullmatch(text) and text == text.strip() else None


def keywords_of(env: Any, registered: EnvSpec) -> dict[str, Any]:
    keywords = {
        key: value
        for key, value in env.unwrapped.spec.kwargs.items()
        if key not in registered.kwargs
        or state.contents(value) != state.contents(registered.kwargs[key])
    }
    # Another's environment may draw its observations.
    if env.render_mode is None or type(env.unwrapped).__module__.startswith("gymnasium."):
        keywords.pop("render_mode", None)
    limit = env._max_episode_steps if type(env) is gymnasium.wrappers.TimeLimit else None
    if limit != registered.max_episode_steps:
        keywords["max_episode_steps"] = limit or -1
    return keywords


def settings_of(env: Any) -> dict[str, str] | None:
    """If gymnasium.make with literal arguments gives its equal. Resets `env`, which is a copy."""
    registered = gymnasium.registry.get(getattr(env.unwrapped.spec, "id", ""))
    name = registered and name_of(registered)
    if not registered or not name:
        return None
    keywords = keywords_of(env, registered)
    settings = {"env.name": name}
    for key, value in keywords.items():
        text = text_of(value)
        if text is None or key in OWN_KEYS or not re.fullmatch(r"[a-z][a-z0-9_]*", key):
            return None
        settings[f"env.{key}"] = text
    with state.seeded_globals():
        made = layers.for_training(gymnasium.make(registered.id, **keywords))
    with contextlib.closing(made):
        return settings if state.contents_at_start(made) == state.contents_at_start(env) else None
