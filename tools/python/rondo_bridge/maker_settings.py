"""Checks the settings that the config gives to the Atari and DeepMind Control makers."""

import dataclasses
import difflib
from collections.abc import Iterable
from typing import Any

from rondo_bridge import Refusal

KINDS = {bool: "true or false", int: "an integer", float: "a number"}


def suggestion(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""


def within(default: Any, low: float, high: float) -> Any:
    """Declares a field of a dataclass that has a range."""
    return dataclasses.field(default=default, metadata={"range": (low, high)})


def read_settings(table: Any, given: dict[str, Any]) -> Any:
    """Fills the dataclass `table`. Each value must be of its default's kind."""
    fields = {field.name: field for field in dataclasses.fields(table)}
    for key, value in given.items():
        if key not in fields:
            raise Refusal(f"unknown setting env.{key}; the settings are {', '.join(fields)}")
        kind = type(fields[key].default)
        if type(value) is not kind and (type(value), kind) != (int, float):
            raise Refusal(f"env.{key} must be {KINDS[kind]}, not {value!r}")
        bounds = fields[key].metadata.get("range")
        if bounds and not bounds[0] <= value <= bounds[1]:
            raise Refusal(f"env.{key} must be from {bounds[0]} to {bounds[1]}, not {value}")
    return table(**given)
