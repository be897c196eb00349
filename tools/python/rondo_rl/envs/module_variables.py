"""Carries changes such as `my_env.LEVEL = 3` to the actors, which import the module anew."""

import ast
import contextlib
import dis
import functools
import os
import pickle
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rondo_rl.envs import pickling, state

Name = tuple[str, ...]  # the classes around a variable, and its own name
Changes = dict[str, dict[Name, bytes]]  # pickled values, by module

STANDARD = sysconfig.get_path("stdlib") + os.sep
INSTALLED = ("/site-packages/", "/dist-packages/")
NOT_THE_USERS = ("__main__", "rondo_rl", "rondo_bridge")


def literals_in(body: list[ast.stmt], outer: Name = ()) -> Iterator[tuple[Name, Any]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from literals_in(node.body, (*outer, node.name))
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                with contextlib.suppress(ValueError, TypeError):
                    if isinstance(target, ast.Name):
                        yield (*outer, target.id), ast.literal_eval(node.value)


@functools.cache
def literals(file: str) -> dict[Name, Any]:
    """A value that is computed at import may rightly differ in each process. An empty container
    is a cache or a log."""
    try:
        found = dict(literals_in(ast.parse(Path(file).read_bytes()).body))
    except (OSError, SyntaxError):
        return {}
    return {name: value for name, value in found.items() if value not in ([], {})}


def is_data(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(is_data, value.items() if isinstance(value, dict) else value))
    # By exact type: an IntEnum's constant has a literal too, but is no variable.
    return type(value) in (bool, int, float, str, type(None)) or type(value).__module__ == "numpy"


def is_users(module_name: str) -> bool:
    module = sys.modules.get(module_name)
    if module_name.partition(".")[0] in NOT_THE_USERS or type(module) is not type(sys):
        return False
    file: str = vars(module).get("__file__") or ""
    installed = file.startswith(STANDARD) or any(folder in file for folder in INSTALLED)
    return file.endswith(".py") and not installed


def is_written_by_user(code: Any) -> bool:
    return code.__module__ == "__main__" or is_users(code.__module__ or "")


def changed() -> Changes:
    """The data that differs from its literal in the source, in the user's own modules."""
    changes: Changes = {}
    for module_name, module in list(sys.modules.items()):
        if not is_users(module_name):
            continue
        for name, literal in literals(module.__file__).items():
            with contextlib.suppress(AttributeError, pickle.PicklingError):
                value = functools.reduce(getattr, name, module)
                if is_data(value) and state.contents(value) != state.contents(literal):
                    changes.setdefault(module_name, {})[name] = pickle.dumps(value)
    return changes


APPLIED: set[str] = set()  # once in a process, whose copies then share the module as usual


def apply(changes: Changes) -> None:
    """To the modules that the environment has imported."""
    for module_name in (changes.keys() & sys.modules.keys()) - APPLIED:
        APPLIED.add(module_name)
        for (*classes, name), value in changes[module_name].items():
            owner = functools.reduce(getattr, classes, sys.modules[module_name])
            setattr(owner, name, pickle.loads(value))


class Watch:
    """Of the numbers and texts, global or of a class, that an environment's code only reads."""

    def __init__(self, code: list[Any]) -> None:
        self.seen: set[Any] = set()
        self.read: list[tuple[Mapping[str, Any], str]] = []
        self.written: set[str] = set()
        for each in code:
            self.follow(each)
        self.values = [
            (scope, name, repr(scope[name]))
            for scope, name in self.read
            if isinstance(scope[name], int | float | str) and name not in self.written
        ]

    def follow(self, value: Any) -> None:
        value = value.fget if isinstance(value, property) else value
        if not isinstance(value, type | types.FunctionType) or value in self.seen:
            return
        self.seen.add(value)
        if not is_written_by_user(value):
            return
        found: list[tuple[Mapping[str, Any], str]] = []
        if isinstance(value, type):
            found = [(vars(value), name) for name in vars(value)]
            for base in value.__bases__:
                self.follow(base)
        else:
            for code in pickling.nested_code(value.__code__):
                for op in dis.get_instructions(code):
                    if op.opname in ("STORE_GLOBAL", "STORE_ATTR"):
                        self.written.add(op.argval)
                    elif op.opname == "LOAD_GLOBAL" and op.argval in value.__globals__:
                        found.append((value.__globals__, op.argval))
        self.read += found
        for scope, name in found:
            self.follow(scope[name])

    def changes(self) -> list[str]:
        return sorted({name for scope, name, old in self.values if repr(scope.get(name)) != old})
