"""env.wrappers: names, innermost first, each with any literal arguments. Nothing is evaluated."""

import ast
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium

from rondo_bridge import Refusal, hooks, team, wrappers
from rondo_bridge.maker_settings import suggestion

KEY = "wrappers"
EXAMPLE = "minigrid.wrappers.ImgObsWrapper, FrameStackObservation(stack_size=4)"


@dataclass
class NamedWrapper:
    name: str
    arguments: list[Any]
    keywords: dict[str, Any]

    def find(self, import_module: Callable[[str], Any], home: str) -> Any:
        """A name without a module is from the module `home`."""
        module_name, _, attribute = self.name.rpartition(".")
        module = import_module(module_name) if module_name else importlib.import_module(home)
        function = getattr(module, attribute, None)
        if not callable(function):
            raise Refusal(
                f"env.wrappers: {module.__name__} has no class or function called {attribute}"
                f"{suggestion(attribute, dir(module))}"
            )
        return function


def parse_one(node: ast.expr) -> NamedWrapper:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    name, keys = ast.unparse(call.func), [keyword.arg or "" for keyword in call.keywords]
    if not all(word.isidentifier() for word in name.split(".") + keys) or len(set(keys)) < len(
        keys
    ):
        raise ValueError
    values = [ast.literal_eval(keyword.value) for keyword in call.keywords]
    arguments = [ast.literal_eval(argument) for argument in call.args]
    return NamedWrapper(name, arguments, dict(zip(keys, values, strict=True)))


def parse(text: str) -> list[NamedWrapper]:
    try:
        tree = ast.parse(text.strip() or "()", mode="eval").body
        nodes = tree.elts if isinstance(tree, ast.Tuple | ast.List) else [tree]
        return [parse_one(node) for node in nodes]
    except (SyntaxError, ValueError, TypeError):
        raise Refusal(
            f"env.wrappers must be names with commas between, and any arguments must be literals, "
            f"as in '{EXAMPLE}', not {text!r}"
        ) from None


def hide_partial_hooks(env: Any, inner: Any) -> None:
    """The hooks of `inner` know nothing of these wrappers' state, so its episodes are replayed."""
    for layer in hooks.layers(env):
        if layer is inner or hasattr(layer, "rondo_save"):
            return
        if not wrappers.is_stateless(layer):
            env.rondo_save = env.rondo_load = env.rondo_state_bytes = None
            return


def wrap(inner: Any, found: list[tuple[NamedWrapper, Any]]) -> Any:
    env = inner
    for wrapper, function in found:
        env = function(env, *wrapper.arguments, **wrapper.keywords)
        if not isinstance(env, gymnasium.Env):
            raise Refusal(
                f"env.wrappers: {wrapper.name} makes a {type(env).__name__}, not a gymnasium.Env"
            )
    hide_partial_hooks(env, inner)
    return env


def wrap_pettingzoo(zoo: Any, found: list[tuple[NamedWrapper, Any]]) -> Any:
    for wrapper, function in found:
        if isinstance(function, type) and issubclass(function, gymnasium.Env):
            raise Refusal(f"env.wrappers: {wrapper.name} wraps a Gymnasium environment only")
        zoo = function(zoo, *wrapper.arguments, **wrapper.keywords)
        if not team.is_pettingzoo(zoo):
            raise Refusal(
                f"env.wrappers: {wrapper.name} makes a {type(zoo).__name__}, not a ParallelEnv or "
                "an AECEnv"
            )
    return zoo
