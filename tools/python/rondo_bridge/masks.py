"""Finds an action mask inside an observation, where PettingZoo and RLlib keep it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rondo_bridge import Refusal, hooks, results
from rondo_bridge.adaptation import Adaptation
from rondo_bridge.spaces import Actions, Path, leaves, look_up, subscripts

SURE_KEY = re.compile(r"(legal|valid|avail|available)?(action|act|move)s?masks?")
# These are masks only if they are flags, one for each choice.
LIKELY_KEY = re.compile(r"masks?|(legal|valid|avail|available|allowed)(actions?|moves?|mask)")


def nodes(space: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces
        for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
            yield (*path, key), part
            yield from nodes(part, (*path, key))


def size_of(space: Any) -> int:
    return sum(int(np.prod(leaf.shape or ())) for _, leaf in leaves(space))


def holds_flags(leaf: Any) -> bool:
    if isinstance(leaf, spaces.Box):
        return bool(leaf.low.min() == 0 and leaf.high.max() == 1)
    if isinstance(leaf, spaces.MultiDiscrete):
        return bool((leaf.nvec == 2).all())
    return isinstance(leaf, spaces.MultiBinary)


def candidates(space: Any, choices: int) -> list[tuple[Path, Any]]:
    """The parts that are named as masks."""
    named = [(re.sub(r"[^a-z]", "", str(path[-1]).lower()), path, at) for path, at in nodes(space)]
    return [(path, part) for key, path, part in named if SURE_KEY.fullmatch(key)] or [
        (path, part)
        for key, path, part in named
        if LIKELY_KEY.fullmatch(key)
        and size_of(part) == choices
        and all(holds_flags(leaf) for _, leaf in leaves(part))
    ]


def with_finite(observation: Any, path: Path) -> Any:
    """A copy whose mask at `path` has -1 for -inf, which a network cannot take as an input."""
    if not path:
        return np.where(np.isneginf(observation), np.float32(-1), observation)
    parts: Any = dict(observation) if isinstance(observation, Mapping) else list(observation)
    parts[path[0]] = with_finite(parts[path[0]], path[1:])
    return tuple(parts) if isinstance(parts, list) else parts


class MaskReader:
    """Copies the mask to `info`, unless the environment has put one there."""

    def __init__(self, found: list[tuple[Path, Any]], choices: int) -> None:
        self.place = " and ".join(f"observation{subscripts(path)}" for path, _ in found)
        self.mask_leaves = [leaf for path, part in found for leaf in leaves(part, path)]
        self.mask_sizes, self.choice_count = [size_of(part) for _, part in found], choices
        self.signed_paths = [
            path
            for path, leaf in self.mask_leaves
            if isinstance(leaf, spaces.Box) and leaf.low.min() < 0
        ]
        # A mask that is added to logits allows with 0.
        self.mask_is_additive = all(
            isinstance(leaf, spaces.Box) and leaf.high.max() <= 0 for _, leaf in self.mask_leaves
        )

    def with_mask(self, observation: Any, info: dict[str, Any], ended: bool) -> dict[str, Any]:
        if info.get("action_mask") is not None:
            return info
        if sum(self.mask_sizes) != self.choice_count:
            raise Refusal(
                f"{self.place} has {sum(self.mask_sizes)} entries, for {self.choice_count} "
                "choices; give a flag for each choice there or in info['action_mask']"
            )
        flags = np.hstack([np.ravel(look_up(observation, path)) for path, _ in self.mask_leaves])
        allowed = flags >= 0 if self.mask_is_additive else hooks.allowed_by(flags)
        return info if ended and not allowed.any() else info | {"action_mask": allowed}

    def finite(self, observation: Any) -> Any:
        for path in self.signed_paths:
            if np.isneginf(look_up(observation, path)).any():
                observation = with_finite(observation, path)
        return observation


class MaskFromObservation(results.Inserted):
    def __init__(self, env: Any, found: list[tuple[Path, Any]], choices: int) -> None:
        super().__init__(env)
        self.mask_reader = MaskReader(found, choices)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(**options)
        return self.mask_reader.finite(observation), self.mask_reader.with_mask(
            observation, info, False
        )

    def step(self, action: Any) -> results.Step:
        observation, reward, terminated, truncated, info = super().step(action)
        if not terminated:
            info = self.mask_reader.with_mask(observation, info, truncated)
        return self.mask_reader.finite(observation), reward, terminated, truncated, info


def obey_observation(env: Any, adaptation: Adaptation) -> Any:
    """The mask is read under the wrappers that flatten, stack or drop it."""
    if hooks.find(env, "action_masks") or not hasattr(env, "action_space"):
        return env
    choices = sum(Actions(env.action_space).choices)
    named = []
    for layer in hooks.layers(env):
        if not choices or getattr(layer, "action_space", None) != env.action_space:
            break
        if found := candidates(getattr(layer, "observation_space", None), choices):
            named.append((sum(size_of(part) for _, part in found) != choices, layer, found))
    if not named:
        return env
    misfit, layer, found = min(named, key=lambda entry: entry[0])
    reader = MaskFromObservation(layer, found, choices)
    place = reader.mask_reader.place
    if adaptation.original:
        adaptation.notes.append(f"this policy does not obey {place}; a new run would")
        return env
    if not misfit:
        adaptation.notes.append(f"{place} masks the actions")
    return hooks.insert_above(env, layer, reader)
