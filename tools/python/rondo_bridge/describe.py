"""Tries an environment out: its spaces, its hooks, and whether it repeats itself."""

import contextlib
import hashlib
from typing import Any

import numpy as np

from rondo_bridge import Refusal, hooks
from rondo_bridge.makers import maker
from rondo_bridge.spaces import Actions, Field, fields_of

TRIAL_STEPS, DETOUR_STEPS = 200, 7
MAX_FIGURES = 16


class Player:
    """Plays seeded episodes at random, and keeps a hash of all that it sees."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.fields, self.actions = fields_of(env.observation_space), Actions(env.action_space)
        self.mask_method = hooks.find(env, "action_masks")
        self.mask: Any = None
        self.forget(0)

    def forget(self, seed: int) -> None:
        self.random, self.seen = np.random.default_rng(seed), hashlib.sha256()

    def see(self, observation: Any, info: dict[str, Any], ended: bool) -> None:
        for field in self.fields:
            frame = np.zeros(field.shape, field.dtype)
            field.write(frame, observation)
            self.seen.update(frame.tobytes())
        if self.actions.choices and not ended:
            self.mask = hooks.mask(self.mask_method, info, sum(self.actions.choices))

    def reset(self) -> None:
        result = self.env.reset(seed=int(self.random.integers(1 << 31)))
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise Refusal("reset must return (observation, info)")
        self.see(result[0], result[1], False)

    def choose(self) -> Any:
        if self.actions.continuous:
            return self.actions.low + self.random.random(self.actions.count) * self.actions.widths
        choices = self.actions.choices
        scores = self.random.random(sum(choices)) + (0 if self.mask is None else self.mask)
        return [part.argmax() for part in np.split(scores, np.cumsum(choices)[:-1])]

    def step(self) -> None:
        rows = np.array([self.choose()], self.actions.dtype)
        result = self.env.step(self.actions.convert(rows)[0])
        if len(result) != 5:
            raise Refusal("step must return (observation, reward, terminated, truncated, info)")
        observation, reward, terminated, truncated, info = result
        self.seen.update(np.array([as_number(reward), terminated, truncated], "f").tobytes())
        self.see(observation, info, terminated or truncated)
        if terminated or truncated:
            self.reset()

    def take_detour(self) -> None:
        self.forget(1)
        self.reset()
        for _ in range(DETOUR_STEPS):
            self.step()
        self.forget(0)


def as_number(value: Any) -> float:
    return float(np.asarray(value).item())


def play_alike(one: Player, other: Player) -> bool:
    """They take turns, which exposes a generator that they share."""
    for _ in range(TRIAL_STEPS):
        one.step()
        other.step()
    return one.seen.digest() == other.seen.digest()


def find_doubt(one: Player, other: Player) -> str:
    """Why the environment does not repeat itself, or nothing."""
    copies = hooks.state_bytes(one.env) > 0
    if not copies:  # then an episode must owe nothing to the one before
        other.take_detour()
    one.reset()
    other.reset()
    if not play_alike(one, other):
        return "the same seed and actions gave another episode"
    if not copies:
        return ""
    other.take_detour()
    hooks.load(other.env, hooks.save(one.env))
    other.mask, other.seen = one.mask, one.seen.copy()
    one.random = np.random.default_rng(0)
    return "" if play_alike(one, other) else "it went on differently after rondo_load"


def describe_fields(env: Any, fields: list[Field]) -> list[dict[str, Any]]:
    history, names = hooks.find(env, "rondo_history", 1), [field.name for field in fields]
    depths = history if isinstance(history, dict) else dict.fromkeys(names, history)
    for name, depth in depths.items():
        if name not in names:
            raise Refusal(f"rondo_history names {name!r}, and the fields are {', '.join(names)}")
        if not isinstance(depth, int | np.integer) or not 1 <= depth <= 1024:
            raise Refusal(f"rondo_history must be from 1 to 1024, not {depth!r}")
    return [field.describe() | {"history": int(depths.get(field.name, 1))} for field in fields]


def describe_figures(env: Any) -> list[str]:
    figures = hooks.find(env, "rondo_figures", ())
    if isinstance(figures, str) or len(figures) > MAX_FIGURES:
        raise Refusal(f"rondo_figures must be a tuple of up to {MAX_FIGURES} names")
    return list(figures)


def describe(name: str, settings: dict[str, str], draws: bool) -> dict[str, Any]:
    make = maker(name, settings, training=True)
    with contextlib.closing(make()) as env, contextlib.closing(make()) as twin:
        player = Player(env)
        doubt = find_doubt(player, Player(twin))
        if draws:
            hooks.picture(env, 8, 8)
        return {
            "fields": describe_fields(env, player.fields),
            "actions": player.actions.describe(),
            "masked": player.mask is not None,
            "figures": describe_figures(env),
            "state_bytes": hooks.state_bytes(env),
            "time_limit": min((t._max_episode_steps for t in hooks.time_limits(env)), default=0),
            "doubt": doubt,
            "digest": player.seen.hexdigest(),
        }
