"""Wrappers that normalize by running statistics, which no policy file would hold.

Gymnasium's are made to pass values through, and the learner does their work.
"""

import math
import re
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers

from rondo_bridge import Refusal, hooks, results
from rondo_bridge.adaptation import Adaptation

# They move an observation's numbers, or add others, whatever their scale.
REARRANGING = (
    wrappers.DelayObservation,
    wrappers.FlattenObservation,
    wrappers.ReshapeObservation,
    wrappers.TimeAwareObservation,
)
MEAN, SPREAD = re.compile(r"mean|^_*mu$|avg"), re.compile(r"var(?![a-z])|variance|std|sigma|m2")


class Tap(results.Inserted):
    """Records the raw observation, and the sum of raw rewards, under a user's wrapper."""

    tapped_observation: Any = None
    tapped_reward = 0.0

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(**options)
        self.tapped_observation = observation
        return observation, info

    def step(self, action: Any) -> results.Step:
        result = super().step(action)
        self.tapped_observation = result[0]
        self.tapped_reward += result[1]
        return result


class Unchanged(results.Inserted):
    """Refuses a wrapper that changes values, which it would take for normalized ones."""

    def __init__(self, env: Any, kind: str, normalizer: str) -> None:
        self.tap = env.env = Tap(env.env)
        super().__init__(env)
        self.watched_kind, self.normalizer_name = kind, normalizer

    def refusal(self) -> Refusal:
        name = type(self.env).__name__
        work = "" if name == self.normalizer_name else f" after {self.normalizer_name}"
        return Refusal(
            f"the wrapper {name} changes {self.watched_kind}{work}, by running statistics that no "
            f"policy file holds; leave out {self.normalizer_name}, and set "
            f"algo.normalize_{self.watched_kind}=true"
        )

    def check_observation(self, observation: Any) -> None:
        given = self.tap.tapped_observation
        if self.watched_kind != "observations" or observation is given:
            return
        try:
            same = np.array_equal(*(np.asarray(x, "f").ravel() for x in (observation, given)), True)
        except (TypeError, ValueError):
            same = False
        if not same:
            raise self.refusal()

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(**options)
        self.check_observation(observation)
        return observation, info

    def step(self, action: Any) -> results.Step:
        self.tap.tapped_reward = 0.0
        result = super().step(action)
        self.check_observation(result[0])
        same = math.isclose(result[1], self.tap.tapped_reward, rel_tol=1e-5, abs_tol=1e-9)
        if self.watched_kind == "rewards" and not same and math.isfinite(result[1]):
            raise self.refusal()
        return result


def only_clips(function: Any, shape: tuple[int, ...]) -> bool:
    def at(value: float) -> Any:
        return np.asarray(function(np.full(shape, value, np.float32)[()]))

    try:
        limit = at(1e6)
        probes = (-1e5, -7.5, -2.5, -0.75, -0.125, 0, 0.125, 0.75, 2.5, 7.5, 1e5)
        clips = all(np.allclose(at(x), np.clip(x, -limit, limit)) for x in probes)
        return clips and limit.shape == shape and bool((limit >= 1).all() and (limit < 1e5).all())
    except Exception:  # it may need a reset first, or the environment's own values
        return False


def unchanged(value: Any) -> Any:
    return value


def drop_clipping(layer: Any, kind: str) -> bool:
    """Limits that are meant for normalized values would ruin raw ones. The learner has its own."""
    if kind == "rewards":
        clips = isinstance(layer, gymnasium.RewardWrapper) and only_clips(layer.reward, ())
        if clips:
            layer.reward = unchanged
        return clips
    shape = layer.env.observation_space.shape
    if not isinstance(layer, gymnasium.ObservationWrapper) or isinstance(layer, REARRANGING):
        return False
    if shape is None or not only_clips(layer.observation, shape):
        return False
    layer.observation = unchanged
    layer.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, shape, np.float32)
    return True


def may_change(layer: Any, kind: str) -> bool:
    if isinstance(layer, results.Inserted):
        return False
    if not hooks.is_gymnasiums(layer):
        return True
    if kind == "rewards":
        return isinstance(layer, gymnasium.RewardWrapper)
    passing = isinstance(layer, (*REARRANGING, wrappers.NormalizeObservation))
    return isinstance(layer, gymnasium.ObservationWrapper) and not passing


def is_running(layer: Any, kind: str) -> bool:
    """One with frozen statistics is the same function in every copy, and stays."""
    family = wrappers.NormalizeReward if kind == "rewards" else wrappers.NormalizeObservation
    return isinstance(layer, family) and layer.update_running_mean


def pass_through(layer: Any, kind: str) -> None:
    statistics = layer.return_rms if kind == "rewards" else layer.obs_rms
    statistics.mean, statistics.var = np.zeros_like(statistics.mean), np.ones_like(statistics.var)
    layer.update_running_mean, layer.epsilon = False, 0.0


def hand_over_kind(env: Any, kind: str) -> tuple[Any, str]:
    """Also returns the name of the wrapper that did normalize, or nothing."""
    name = ""
    for layer in reversed(list(hooks.layers(env))):
        if is_running(layer, kind):
            name = name or type(layer).__name__
            pass_through(layer, kind)
        if name and may_change(layer, kind) and not drop_clipping(layer, kind):
            env = hooks.insert_above(env, layer, Unchanged(layer, kind, name))
    return env, name


def statistics_in(owner: Any) -> bytes:
    """Its attributes that are named like a mean and a variance, if it has both."""
    numbers = {
        name.lower(): value
        for name, value in getattr(owner, "__dict__", {}).items()
        if isinstance(value, float | int | np.number | np.ndarray)
    }
    found = [[v for name, v in numbers.items() if word.search(name)] for word in (MEAN, SPREAD)]
    return b"".join(np.asarray(v).tobytes() for v in found[0] + found[1]) if all(found) else b""


def statistics_of(layer: Any) -> bytes:
    # An environment's own means and variances are more likely a part of its world.
    wraps = isinstance(layer, gymnasium.Wrapper)
    owners = [
        value
        for value in vars(layer).values()
        if not isinstance(value, gymnasium.Env) and (wraps or "Running" in type(value).__name__)
    ]
    return b"".join(map(statistics_in, [layer, *owners] if wraps else owners))


def held_by(owner: Any, found: dict[int, Any]) -> dict[int, Any]:
    """It and every environment under it, also one that an adapter keeps in an attribute."""
    found[id(owner)] = owner
    for value in vars(owner).values():
        for item in value[:1] if isinstance(value, list | tuple) else (value,):
            plays = all(hasattr(type(item), method) for method in ("reset", "step"))
            if plays and hasattr(item, "__dict__") and id(item) not in found:
                held_by(item, found)
    return found


def hand_over(env: Any, training: bool, adaptation: Adaptation) -> Any:
    if not adaptation.original:
        env, adaptation.observation_normalizer = hand_over_kind(env, "observations")
        env, adaptation.reward_normalizer = hand_over_kind(env, "rewards")
        layers = held_by(env, {}).values()
        adaptation.statistics = [(layer, statistics_of(layer)) for layer in layers]
        return env
    for layer in hooks.layers(env):
        name = type(layer).__name__
        if is_running(layer, "observations"):
            raise Refusal(
                f"Rondo 0.1.0 trained this policy under {name} and did not keep its statistics, so "
                "it cannot act as it was trained to; start a new run, which keeps them"
            )
        if is_running(layer, "rewards"):
            adaptation.notes.append(f"this run's returns in training are scaled by {name}")
    return env if training else hand_over_kind(env, "rewards")[0]


def refuse_running_statistics(env: Any) -> None:
    """For an environment that has been played, and did not repeat itself."""
    for layer, first in Adaptation.of(env).statistics:
        if statistics_of(layer) != first:
            raise Refusal(
                f"{type(layer).__name__} keeps running statistics from one episode to the next, "
                "which no policy file holds; leave it out, and set "
                "algo.normalize_observations=true or algo.normalize_rewards=true"
            )
