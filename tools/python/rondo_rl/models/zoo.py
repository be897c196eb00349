"""Reads the arguments that the RL Zoo's files give as text. None of it is run."""

import ast
import contextlib
from typing import Any

from rondo_rl.common.utils import LinearSchedule
from rondo_rl.models.translation import refuse


def value_of(node: ast.expr) -> Any:
    """A class, such as nn.ReLU, becomes its name."""
    match node:
        case ast.Call(ast.Name("dict"), [], keywords):
            return {keyword.arg: value_of(keyword.value) for keyword in keywords}
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {key and value_of(key): value_of(value) for key, value in pairs}
        case ast.List(items):
            return [value_of(item) for item in items]
        case ast.Attribute(attr=name) | ast.Name(name):
            return name
    return ast.literal_eval(node)


def from_text(name: str, value: Any) -> Any:
    """Any other value is returned as it is."""
    if not isinstance(value, str):
        return value
    if name in ("learning_rate", "clip_range") and value.startswith("lin_"):
        with contextlib.suppress(ValueError):
            return LinearSchedule(float(value.removeprefix("lin_")), 0, 1)
        refuse(name, value, "a number follows lin_")
    if name in ("policy_kwargs", "normalize"):
        with contextlib.suppress(SyntaxError, ValueError, TypeError):
            if isinstance(read := value_of(ast.parse(value.strip(), mode="eval").body), dict):
                return read
        refuse(name, value, "as text, it is a dict of plain values")
    return value
