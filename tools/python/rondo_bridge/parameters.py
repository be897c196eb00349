"""Which keyword arguments a maker takes, from its signature and from what it does with **kwargs."""

import ast
import contextlib
import functools
import inspect
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

import gymnasium

UNKNOWN = inspect.Parameter.empty
COMPARISONS = (ast.Eq, ast.NotEq, ast.In, ast.NotIn)
LOOKUPS = ("get", "pop", "setdefault")


@dataclass
class Parameter:
    kinds: set[str] = field(default_factory=set)  # of its defaults and annotations: bool, str, ...
    declared: bool = False  # by an annotation


@dataclass
class Parameters:
    named: dict[str, Parameter] = field(default_factory=dict)
    gathers: bool = False  # it has **kwargs
    complete: bool = True  # no other name is ever used
    # For each name, the strings that it stands beside, as in `lamp == "off"` or `lamp or "dim"`.
    texts: dict[str, set[str]] = field(default_factory=dict)
    visited: list[Any] = field(default_factory=list)

    def add(self, name: str, default: Any = UNKNOWN, annotation: Any = UNKNOWN) -> None:
        parameter = self.named.setdefault(name, Parameter())
        if default is not UNKNOWN and default is not None:
            parameter.kinds.add(type(default).__name__)
        if annotation is not UNKNOWN:
            text = annotation.__name__ if type(annotation) is type else str(annotation)
            words = set(re.findall(r"\w+", text)) - {"typing", "Optional", "Union", "None", "Any"}
            if not words & {"list", "List", "tuple", "Tuple", "dict", "Dict", "Sequence"}:
                parameter.kinds |= {"str" if word == "Literal" else word for word in words}
                parameter.declared = bool(words)

    def add_registered(self, env_id: str) -> None:
        self.add("max_episode_steps", 0)
        self.add("disable_env_checker", False)
        spec = gymnasium.registry.get(env_id)
        entry = getattr(spec, "entry_point", None)
        for name, value in getattr(spec, "kwargs", {}).items():
            self.add(name, value)
        if isinstance(entry, str):
            entry = gymnasium.envs.registration.load_env_creator(entry)
        self.add_maker(entry)

    def add_maker(self, maker: Any) -> None:
        if isinstance(maker, functools.partial):
            for name, value in maker.keywords.items():
                self.add(name, value)
            self.add_maker(maker.func)
        elif inspect.isclass(maker):
            if maker.__new__ is not object.__new__:
                self.add_function(maker.__new__, ())
            self.add_initializer(maker.__mro__)
        else:
            self.add_function(maker, ())

    def add_initializer(self, classes: tuple[type, ...]) -> None:
        """`classes` is the rest of a method resolution order."""
        for i, owner in enumerate(classes[:-1]):
            if "__init__" in vars(owner):
                self.add_texts(owner)
                return self.add_function(vars(owner)["__init__"], classes[i + 1 :])
        return None

    def add_texts(self, code: Any) -> None:
        for node in ast.walk(source_of(code) or ast.Pass()):
            if isinstance(node, ast.Compare) and isinstance(node.ops[0], COMPARISONS):
                subject, others = node.left, node.comparators
            elif isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
                subject, others = node.values[0], node.values[1:]
            else:
                continue
            values = [literal(item) for other in others for item in getattr(other, "elts", [other])]
            name = getattr(subject, "id", getattr(subject, "attr", "")).lstrip("_")
            self.texts.setdefault(name, set()).update(v for v in values if isinstance(v, str))

    def add_function(self, function: Any, bases: tuple[type, ...]) -> None:
        if function in self.visited:
            return
        self.visited.append(function)
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):
            self.complete = False
            return
        self.add_texts(function)
        self.complete &= not hasattr(function, "__wrapped__")  # a decorator may take some
        for parameter in parameters:
            if parameter.kind is parameter.VAR_KEYWORD:
                self.gathers = True
                self.follow(function, parameter.name, bases)
            elif parameter.kind is not parameter.VAR_POSITIONAL and parameter.name != "self":
                self.add(parameter.name, parameter.default, parameter.annotation)

    def follow(self, function: Any, gathered: str, bases: tuple[type, ...]) -> None:
        """Looks at each use of the dict that is called `gathered`."""
        tree = source_of(function) if inspect.isfunction(function) else None
        if tree is None:
            self.complete = False
            return
        parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        for node in ast.walk(tree):
            if not isinstance(node, ast.Name) or node.id not in (gathered, "locals", "vars"):
                continue
            parent = parents[node]
            call = parents.get(parent)
            if isinstance(parent, ast.keyword) and not parent.arg and isinstance(call, ast.Call):
                self.add_callee(call, scope_of(inspect.unwrap(function)), bases)
            elif lookup := looked_up(node, parent, call):
                self.add(*lookup)
            else:
                self.complete = False

    def add_callee(self, call: ast.Call, scope: dict[str, Any], bases: tuple[type, ...]) -> None:
        name = ast.unparse(call.func)
        if re.fullmatch(r"super\(.*\)\.__init__", name) and bases:
            return self.add_initializer(bases)
        first, *rest = name.removesuffix(".__init__").split(".")
        callee = functools.reduce(lambda at, part: getattr(at, part, None), rest, scope.get(first))
        env_id = literal(call.args[0]) if call.args else None
        if callee is gymnasium.make and isinstance(env_id, str):
            return self.add_registered(env_id)
        return self.add_maker(callee)


def scope_of(function: Any) -> dict[str, Any]:
    """PettingZoo's makers are closures around a class."""
    with contextlib.suppress(TypeError, ValueError):
        return dict(function.__globals__, **inspect.getclosurevars(function).nonlocals)
    return dict(function.__globals__)


@functools.cache
def parsed(code: Any) -> ast.AST:
    return ast.parse(textwrap.dedent(inspect.getsource(code)))


def source_of(code: Any) -> ast.AST | None:
    with contextlib.suppress(OSError, TypeError, SyntaxError):
        return parsed(code)
    return None


def literal(node: ast.AST) -> Any:
    return node.value if isinstance(node, ast.Constant) else UNKNOWN


def looked_up(name: ast.Name, parent: ast.AST, call: ast.AST | None) -> tuple[str, Any] | None:
    """The key and default in `name["key"]`, `"key" in name` or `name.get("key", default)`."""
    words: list[Any] = []
    if isinstance(parent, ast.Subscript) and parent.value is name:
        words = [parent.slice]
    elif isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.In | ast.NotIn):
        words = [parent.left]
    elif isinstance(parent, ast.Attribute) and parent.attr in LOOKUPS:
        words = call.args if isinstance(call, ast.Call) and call.func is parent else []
    key, default = [*map(literal, words), UNKNOWN, UNKNOWN][:2]
    return (key, default) if isinstance(key, str) else None
