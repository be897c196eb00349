"""Pickles that keep all that the user has done to an environment."""

import contextlib
import copy
import dis
import hashlib
import io
import linecache
import marshal
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

import cloudpickle
import gymnasium
from gymnasium.utils import EzPickle

from rondo_rl.common.monitor import Monitor, without_files
from rondo_rl.envs import layers, state
from rondo_rl.errors import InputError

PROBE_STEPS = 30


class Unpicklable(InputError):
    """An object holds something that cannot reach another process."""


def is_remade(value: Any) -> bool:
    """Whether its own pickle holds nothing but the constructor's arguments."""
    return isinstance(value, EzPickle) and type(value).__getstate__ is EzPickle.__getstate__


def construct(kind: type, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    def unseen(value: Any) -> Any:
        return None if isinstance(value, str) and value == "human" else value

    if "render_mode" in keywords:
        keywords = keywords | {"render_mode": unseen(keywords["render_mode"])}
    return kind(*map(unseen, arguments), **keywords)


def recipe(env: Any) -> tuple[Any, ...]:
    return type(env), env._ezpickle_args, env._ezpickle_kwargs


def restore(env: Any, changes: dict[str, Any]) -> None:
    vars(env).update(changes)
    if type(changes.get("model")).__name__ == "MjModel" and hasattr(env, "mujoco_renderer"):
        env.data = type(env.data)(env.model)
        env.mujoco_renderer.model, env.mujoco_renderer.data = env.model, env.data


def can_pickle(value: Any, owner: Any = None) -> bool:
    try:
        Pickler(shared=[], owner=owner).dump(value)
    except Exception:
        return False
    return True


def changes_of(env: Any) -> dict[str, Any]:
    """How it differs from a new one. `refuse_hidden_changes` sees to what cannot be pickled."""
    with contextlib.closing(construct(*recipe(env))) as new:
        return {"spec": env.spec} | {
            name: value
            for name, value in state.attributes(env).items()
            if name not in vars(new) or state.contents(value) != state.contents(vars(new)[name])
            if can_pickle(value, env)
        }


class Pickler(cloudpickle.Pickler):
    """With `shared`, code goes into that list. Loading a class by value in the process that
    defined it would cut its methods off from their globals."""

    def __init__(self, shared: list[Any] | None = None, owner: Any = None) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file)
        self.shared, self.owner = shared, owner
        self.functions: list[types.FunctionType] = []  # those that went by value
        self.environments: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        if self.shared is None or value is None:
            return None
        if not isinstance(value, type | types.FunctionType) and value is not self.owner:
            return None
        self.shared.append(value)
        return len(self.shared) - 1

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind.__module__.startswith("pygame") and kind.__name__ in ("Surface", "Clock"):
            return type(None), ()  # an environment makes them at its first render
        if kind is types.CodeType:  # cloudpickle would drop the file's name, which tracebacks need
            return marshal.loads, (marshal.dumps(value),)
        if layers.is_monitor(value):
            return Monitor, (value.env,)
        if kind in layers.FOR_VIEWERS:
            return same, (value.env,)
        if isinstance(value, gymnasium.Env):
            self.environments.append(value)
            if is_remade(value):
                return construct, recipe(value), changes_of(value), None, None, restore
        reduced = super().reducer_override(value)
        if kind is types.FunctionType and reduced is not NotImplemented:
            self.functions.append(value)
        return reduced


def same(value: Any) -> Any:
    return value


def culprit(value: Any) -> str:
    """The innermost attribute that cannot be pickled, if `value` is an environment."""
    for layer in reversed(list(layers.layers(value))):
        for name, part in getattr(layer, "__dict__", {}).items():
            if not is_remade(layer) and not layers.is_idle(layer) and not can_pickle(part, layer):
                return f" because of {type(layer).__name__}.{name}"
    return ""


def dump(value: Any, shared: list[Any] | None = None) -> Pickler:
    pickler = Pickler(shared)
    try:
        pickler.dump(value)
    except Exception as error:
        raise Unpicklable(
            f"the environment cannot be pickled for the actors{culprit(value)}: {error}. Give a "
            "function that makes it, and open files, locks and connections inside that function"
        ) from error
    return pickler


def clone(env: Any) -> Any:
    """A copy in this process, with the attributes that an actor's would have."""
    shared: list[Any] = []

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return shared[index]

    with without_files():
        return Unpickler(io.BytesIO(dump(env, shared).file.getvalue())).load()


def play(env: Any) -> Any:
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    with state.seeded_globals():
        results = [state.contents(env.reset(seed=0)[0])]
        for _ in range(PROBE_STEPS):
            result = env.step(actions.sample())[:4]
            results.append(state.contents(result))
            if result[2] or result[3]:
                break
    return results


def refuse_hidden_changes(env: Any) -> None:
    """A change inside a C library shows only in play. So this resets the user's environment."""
    if not is_remade(env):
        return
    opaque = [name for name, part in state.attributes(env).items() if not can_pickle(part, env)]
    if not opaque:
        return
    kept = {name: getattr(env, name) for name in ("render_mode", "_np_random", "_np_random_seed")}
    with contextlib.closing(clone(env)) as copied:
        env.render_mode = copied.render_mode
        try:
            own, expected = play(env), play(copied)
        finally:
            vars(env).update(kept)
        added = [name for name in opaque if name not in vars(copied)]
        if added or (own != expected and play(copied) == expected):
            raise Unpicklable(
                f"{type(env).__name__} was changed after it was made, in a part that cannot be "
                f"pickled ({', '.join(added or opaque)}); give a function that makes and changes it"
            )


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested_code(constant)


def code_hash(functions: list[types.FunctionType]) -> str:
    """Of the instructions, and the global numbers that they only read. File names and line numbers
    do not count, so a cell that is run again has the same."""
    found = [(code, f.__globals__) for f in functions for code in nested_code(f.__code__)]
    steps = [(code, scope, list(dis.get_instructions(code))) for code, scope in found]
    written = {op.argval for *_, ops in steps for op in ops if op.opname == "STORE_GLOBAL"}
    texts = set()
    for code, scope, ops in steps:
        words = [code.co_name]
        for op in ops:
            value = op.argval
            if isinstance(value, frozenset):
                value = sorted(map(repr, value))
            elif op.opname == "LOAD_GLOBAL" and value not in written:
                number = scope.get(value)
                value = value, number if isinstance(number, int | float) else None
            words += [op.opname, "" if isinstance(value, types.CodeType) else repr(value)]
        texts.add(" ".join(words))
    text = "\n".join(sorted(texts))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def file_contents(pickler: Pickler | None) -> bytes:
    """For --env-pickle, as rondo_bridge/pickled.py reads it."""
    functions = pickler.functions if pickler else []
    files = {function.__code__.co_filename for function in functions}
    return pickle.dumps(
        {
            "path": [str(place) or "." for place in sys.path],
            "sources": {name: linecache.getlines(name) for name in files},
            "code_hash": code_hash(functions),
            "maker": pickler.file.getvalue() if pickler else None,
        }
    )
