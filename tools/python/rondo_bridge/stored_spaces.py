"""An environment's spaces and their conversions as JSON, for policy files and ONNX exports.
docs/examples/onnx_gymnasium.py reads it."""

import json
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rondo_bridge import hooks, masks
from rondo_bridge.adaptation import Adaptation
from rondo_bridge.spaces import Actions, Field, Path, leaves

MAX_BYTES = 1 << 19  # it travels in a description, which takes 2 MiB

Entries = list[tuple[Path, Any]]  # leaves of an observation, each with indices into its numbers


def compact(array: Any) -> Any:
    """Nested lists that broadcast to the array. JSON has no infinity, so that is text."""
    array = np.asarray(array)
    for axis in range(array.ndim):
        if (array == array.take([0], axis)).all():
            array = array.take([0], axis)
    listed = (array.astype(np.float64) if array.dtype.kind == "f" else array).astype(object)
    if array.dtype.kind == "f":
        listed[np.isposinf(array)], listed[np.isneginf(array)] = "inf", "-inf"
    return listed.item() if listed.size == 1 else listed.tolist()


def plain(value: Any) -> Any:
    """For json.dumps. A key that JSON cannot hold, such as an Enum, becomes its text."""
    return value.item() if isinstance(value, np.generic) else str(value)


def key_of(stored: Any) -> Any:
    return tuple(map(key_of, stored)) if isinstance(stored, list) else stored


def to_json(space: Any, exact: bool = True) -> dict[str, Any]:
    """Unless it is `exact`, a Box has the same bounds everywhere."""
    if isinstance(space, spaces.Dict):
        return {"type": "Dict", "spaces": [[k, to_json(s, exact)] for k, s in space.items()]}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "spaces": [to_json(part, exact) for part in space]}
    leaf = {"shape": space.shape, "dtype": space.dtype.name}
    if isinstance(space, spaces.Box):
        low, high = (space.low, space.high) if exact else (space.low.min(), space.high.max())
        return {"type": "Box", **leaf, "low": compact(low), "high": compact(high)}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", **leaf, "n": space.n}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", **leaf, "n": space.n, "start": space.start}
    nvec, start = compact(space.nvec), compact(space.start)
    return {"type": "MultiDiscrete", **leaf, "n": nvec, "start": start}


def from_json(stored: dict[str, Any]) -> Any:
    kind = stored["type"]
    if kind == "Dict":
        return spaces.Dict([(key_of(key), from_json(part)) for key, part in stored["spaces"]])
    if kind == "Tuple":
        return spaces.Tuple([from_json(part) for part in stored["spaces"]])
    shape, dtype = tuple(stored["shape"]), np.dtype(stored["dtype"])

    def full(key: str) -> Any:
        return np.broadcast_to(np.array(stored[key], object).astype(dtype), shape).copy()

    if kind == "Box":
        return spaces.Box(full("low"), full("high"), shape, dtype.type)
    if kind == "MultiBinary":
        return spaces.MultiBinary(stored["n"])
    if kind == "Discrete":
        # Only later versions of Gymnasium take a dtype.
        other: dict[str, Any] = {} if dtype == np.int64 else {"dtype": dtype}
        return spaces.Discrete(stored["n"], start=stored["start"], **other)
    return spaces.MultiDiscrete(full("n"), dtype.type, start=full("start"))


def follow(entries: Entries, wrapper: Any) -> Entries:
    """Where a wrapper puts these numbers. Nowhere, if that is not known."""
    inner = dict(leaves(wrapper.env.observation_space))
    if isinstance(wrapper, gymnasium.wrappers.FrameStackObservation):
        newest = wrapper.stack_size - 1
        return [(path, at + newest * masks.size_of(inner[path])) for path, at in entries]
    if isinstance(wrapper, gymnasium.wrappers.FlattenObservation):
        sizes = [spaces.flatdim(leaf) for leaf in inner.values()]
        starts = dict(zip(inner, np.cumsum(sizes) - sizes, strict=True))
        # Discrete flags become one-hot pairs, of which the second is the flag.
        steps = {p: spaces.flatdim(inner[p]) // masks.size_of(inner[p]) for p, _ in entries}
        if max(steps.values(), default=1) > 2:
            return []
        return [((), starts[p] + at * steps[p] + steps[p] - 1) for p, at in entries]
    outer = dict(leaves(wrapper.observation_space))
    return entries if all(outer.get(path) == inner[path] for path, _ in entries) else []


def mask_to_json(env: Any) -> dict[str, Any] | None:
    """None unless an observation holds the mask. With no parts, a wrapper has hidden it."""
    layers = list(hooks.layers(env))
    depth = next((i for i, layer in enumerate(layers) if vars(layer).get("mask_reader")), None)
    reader = None if depth is None else layers[depth].mask_reader
    if not reader or sum(reader.mask_sizes) != reader.choice_count:
        return None
    entries = [(path, np.arange(masks.size_of(leaf))) for path, leaf in reader.mask_leaves]
    for wrapper in reversed(layers[:depth]):
        entries = follow(entries, wrapper)
    return {
        "parts": [{"path": path, "indices": at.tolist()} for path, at in entries],
        "additive": reader.mask_is_additive,
        "signed": bool(reader.signed_paths),
    }


def field_to_json(field: Field) -> dict[str, Any]:
    stored = {"name": field.name, "path": field.path, "shape": field.describe()["shape"]}
    stored["dtype"] = np.dtype(field.dtype).name
    if field.one_hot_offsets is not None:
        stored["one_hot"] = (field.one_hot_offsets.astype(np.int64) - field.starts).tolist()
    if field.axis_order:
        stored["axes"] = field.axis_order
    return stored


def record(env: Any, fields: list[Field], actions: Actions) -> str:
    """Past MAX_BYTES, it first gives up the bounds of single numbers, and then the observation."""
    action = {"action": to_json(actions.space)}
    conversions = {
        "inputs": [field_to_json(f) for f in fields[: len(list(leaves(env.observation_space)))]],
        "mask": mask_to_json(env),
        "original": Adaptation.of(env).original,
    }
    for exact in (True, False):
        stored = {"observation": to_json(env.observation_space, exact), **action, **conversions}
        text = json.dumps(stored, separators=(",", ":"), default=plain)
        if len(text) <= MAX_BYTES:
            return text
    return json.dumps(action, default=plain)
