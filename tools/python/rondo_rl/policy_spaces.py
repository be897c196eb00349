"""From an environment's own observations to a policy's fields, with the bridge's conversions."""

import json
from typing import Any

import numpy as np
from gymnasium import spaces
from rondo_bridge import Refusal, hooks, stored_spaces
from rondo_bridge.spaces import Actions, Field, Path, leaves, look_up, subscripts

PYTHON_FAMILIES = ("gym:", "pettingzoo:", "atari:", "dmc:")


class Input:
    """A leaf of the observation, and the policy's field that it becomes."""

    def __init__(self, path: Path, field: Field, history: int) -> None:
        self.path, self.field, self.history = path, field, history
        self.shape: tuple[int, ...] = field.space.shape
        self.is_copy = field.one_hot_offsets is None and not field.axis_order
        self.holds_signed_mask = False

    def read(self, observation: Any) -> tuple[Any, int | None]:
        """Its numbers, and the size of the batch, which is None for a single observation."""
        part = look_up(observation, self.path) if self.path else observation
        value = self.field.numbers_of(part)
        if value.shape == self.shape or (value.ndim == 0 and self.shape == (1,)):
            return value, None
        if value.shape[1:] == self.shape and len(value):
            return value, len(value)
        batch = ", ".join(map(str, ("n", *self.shape))) + ("" if self.shape else ",")
        raise Refusal(
            f"{self.field.where()} has the shape {value.shape}; the policy takes {self.shape}, "
            f"or ({batch}) for a batch"
        )

    def write(self, frames: Any, value: Any) -> None:
        """`frames` has a batch axis, and `value` may."""
        if self.holds_signed_mask:
            value = np.where(np.isneginf(value), -1, value)
        if self.is_copy and (value.dtype == frames.dtype or frames.dtype == np.float32):
            frames[...] = value.reshape(frames.shape)
            return
        for frame, row in zip(frames, value.reshape(len(frames), *self.shape), strict=True):
            self.field.write(frame, row)


def input_of(name: str, path: Path, leaf: Any, original: bool, history: int) -> Input:
    source = "the observation" + subscripts(path)
    return Input(path, Field(name, (), leaf, original, source), history)


def box_of(field: dict[str, Any], stacked: bool) -> spaces.Box:
    shape = (field["history"],) * (stacked and field["history"] > 1) + tuple(field["shape"])
    if field["type"] == "u8":
        return spaces.Box(0, int(np.ceil(field["high"])), shape, np.uint8)
    return spaces.Box(float(field["low"]), float(field["high"]), shape, np.float32)


def action_space_of(actions: dict[str, Any]) -> Any:
    if actions["continuous"]:
        low, high = np.array([(b["low"], b["high"]) for b in actions["bounds"]], np.float32).T
        return spaces.Box(low, high)
    choices = actions["choices"]
    return spaces.Discrete(choices[0]) if len(choices) == 1 else spaces.MultiDiscrete(choices)


def gives_whole_history(env: dict[str, str]) -> bool:
    """A built-in environment with a history of its own fills it at a reset, as trading does."""
    stacked = int(env.get("env.history", 1)) > 1 or env.get("env.pixels", "0") not in ("0", "false")
    return not stacked and not env.get("env.name", "").startswith(PYTHON_FAMILIES)


class PolicySpaces:
    """The stored spaces if they lead to the policy's fields, and otherwise those fields' own."""

    def __init__(self, description: dict[str, Any]) -> None:
        self.fields: list[dict[str, Any]] = description["spaces"]["fields"]
        stored = json.loads(description["stored_spaces"] or "{}")
        self.mask_parts: list[tuple[int, Any]] = []  # an input's number, and indices into it
        self.mask_is_additive = False
        self.observation_space: Any
        self.inputs: list[Input]
        own = [(field["name"], field["shape"]) for field in self.fields]
        if [(entry["name"], entry["shape"]) for entry in stored.get("inputs", ())] == own:
            self.take_stored(stored)
        else:
            self.take_fields(gives_whole_history(description["env"]))
        self.needs_mask = description["spaces"]["actions"].get("masked") and not self.mask_parts
        own_actions = Actions(action_space_of(description["spaces"]["actions"]))
        self.actions = Actions(stored_spaces.from_json(stored["action"])) if stored else own_actions
        self.choice_count = sum(self.actions.choices)
        self.check(own_actions)

    def take_stored(self, stored: dict[str, Any]) -> None:
        self.observation_space = stored_spaces.from_json(stored["observation"])
        self.inputs = [
            input_of(field["name"], path, leaf, stored["original"], field["history"])
            for field, (path, leaf) in zip(self.fields, leaves(self.observation_space), strict=True)
        ]
        if mask := stored["mask"]:
            self.mask_is_additive = mask["additive"]
            paths = [entry.path for entry in self.inputs]
            for part in mask["parts"]:
                number = paths.index(stored_spaces.key_of(part["path"]))
                self.inputs[number].holds_signed_mask = mask["signed"]
                self.mask_parts.append((number, np.array(part["indices"])))

    def take_fields(self, stacked: bool) -> None:
        boxes = [(field["name"], box_of(field, stacked)) for field in self.fields]
        self.observation_space = spaces.Dict(boxes) if len(boxes) > 1 else boxes[0][1]
        self.inputs = []
        for field, (path, box) in zip(self.fields, leaves(self.observation_space), strict=True):
            # These are fields already, so no axis moves.
            as_is = Field(field["name"], (), box, False, "the observation" + subscripts(path))
            as_is.axis_order, as_is.shape = (), box.shape or (1,)
            self.inputs.append(Input(path, as_is, 1 if stacked else field["history"]))

    def check(self, own: Actions) -> None:
        """The C code trusts the sizes of the buffers that are made from these."""
        for entry, field in zip(self.inputs, self.fields, strict=True):
            size = entry.history * np.prod(entry.field.shape)
            is_bytes = entry.field.dtype == np.uint8
            wanted = field["history"] * np.prod(field["shape"])
            if size != wanted or is_bytes != (field["type"] == "u8"):
                raise ValueError(f"they do not fit the field {field['name']}")
        if (self.actions.count, self.actions.choices) != (own.count, own.choices):
            raise ValueError("they do not fit the actions")

    def read(self, observation: Any) -> tuple[list[Any], int | None]:
        """The numbers of each leaf, and the size of the batch or None."""
        first, *others = self.inputs
        value, count = first.read(observation)
        values = [value]
        for entry in others:
            value, own_count = entry.read(observation)
            if own_count != count:
                kinds = [f"a batch of {n}" if n else "single" for n in (count, own_count)]
                raise Refusal(
                    f"{first.field.where()} is {kinds[0]}, but {entry.field.where()} is {kinds[1]}"
                )
            values.append(value)
        return values, count

    def mask(self, values: list[Any], given: Any, rows: int) -> Any:
        """Flags [rows, choices], or None if everything is allowed."""
        if given is not None:
            return allowed_by_rows(self.given_flags(given, rows))
        if self.needs_mask:
            raise Refusal(
                "this policy was trained with a mask that its observations do not hold, so give "
                "action_masks: info['action_mask'] or env.action_masks(), or ones to allow all"
            )
        if not self.mask_parts:
            return None
        flags = np.hstack([values[i].reshape(rows, -1)[:, at] for i, at in self.mask_parts])
        return flags >= 0 if self.mask_is_additive else allowed_by_rows(flags)

    def given_flags(self, given: Any, rows: int) -> Any:
        if not self.choice_count:
            raise Refusal("continuous actions take no action_masks")
        flags = joined(given, rows)
        if flags.dtype.kind not in "biuf" or np.isnan(flags).any():
            raise Refusal("action_masks must be flags")
        if flags.size != rows * self.choice_count or (rows > 1 and len(flags) != rows):
            raise Refusal(
                f"action_masks has the shape {flags.shape}; the policy takes a flag for each of "
                f"{self.choice_count} choices, for {rows} observation{'s' * (rows > 1)}"
            )
        return flags.reshape(rows, -1)


def joined(masks: Any, rows: int) -> Any:
    """A tuple has a mask for each part of the action."""
    try:
        if isinstance(masks, tuple) and np.ndim(masks[0]) == 2:
            return np.hstack(masks)
        if isinstance(masks, tuple | list) and rows == 1:
            return np.hstack(masks)
        if isinstance(masks, tuple | list):
            return np.array([np.hstack(row) for row in masks])
        return np.asarray(masks)
    except (TypeError, ValueError, IndexError):
        raise Refusal("action_masks must be a row of flags for each observation") from None


def allowed_by_rows(flags: Any) -> Any:
    return flags if flags.dtype == np.bool_ else np.array([hooks.allowed_by(row) for row in flags])
