"""Fits a user's wrappers to Rondo: actions, rewards and masks. normalizers.py has the rest."""

import struct
import sys
from typing import Any

import gymnasium
from gymnasium.wrappers import ClipAction, ClipReward, RecordEpisodeStatistics

from rondo_bridge import hooks, masks, normalizers, results
from rondo_bridge.adaptation import Adaptation

RETURN_METRIC = "unwrapped_return"  # as in common/config/env_keywords.h
TOTAL = struct.Struct("<d")
STATELESS = (
    gymnasium.wrappers.ClipAction,
    gymnasium.wrappers.ClipReward,
    gymnasium.wrappers.FlattenObservation,
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.RecordEpisodeStatistics,  # its sums reach only `info`
    gymnasium.wrappers.RescaleAction,
    gymnasium.wrappers.TimeLimit,  # its count is saved with every state
    normalizers.Tap,
    normalizers.Unchanged,
    results.Inserted,
)
NORMALIZERS = (gymnasium.wrappers.NormalizeObservation, gymnasium.wrappers.NormalizeReward)


def is_patched(layer: Any) -> bool:
    """Whether a method of this instance has been replaced."""
    return any(callable(getattr(type(layer), name, None)) for name in vars(layer))


def is_stateless(layer: Any) -> bool:
    """Whether a wrapper is known to need nothing saved. A normalizer's statistics are frozen."""
    return type(layer) in STATELESS + NORMALIZERS and not is_patched(layer)


def bound_actions(env: Any) -> None:
    """ClipAction declares no bounds, and Rondo's actions stay within those under it anyway."""
    unbounded = None
    for layer in reversed(list(hooks.layers(env))):
        if isinstance(layer, ClipAction):
            unbounded = layer.action_space
        if unbounded is not None and layer.action_space == unbounded:
            layer.action_space = layer.env.action_space


class UnwrappedReturn(results.Inserted):
    """Training gets the wrappers' rewards. All else gets those from under them, at the tap."""

    def __init__(self, env: Any, tap: normalizers.Tap, training: bool) -> None:
        super().__init__(env)
        self.tap, self.in_training, self.episode_return = tap, training, 0.0
        metrics = hooks.find(env, "rondo_figures", ())
        self.rondo_figures = metrics if isinstance(metrics, str) else (*metrics, RETURN_METRIC)
        if hooks.state_bytes(env):
            self.rondo_state_bytes = TOTAL.size + hooks.find(env, "rondo_state_bytes")
            self.rondo_save, self.rondo_load = self.save_with_return, self.load_with_return

    def save_with_return(self) -> bytes:
        return TOTAL.pack(self.episode_return) + bytes(hooks.find(self.env, "rondo_save")())

    def load_with_return(self, state: bytes) -> None:
        (self.episode_return,) = TOTAL.unpack_from(state)
        hooks.find(self.env, "rondo_load")(state[TOTAL.size :])

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self.episode_return = 0.0
        return super().reset(**options)

    def step(self, action: Any) -> results.Step:
        self.tap.tapped_reward = 0.0
        observation, reward, terminated, truncated, info = super().step(action)
        self.episode_return += self.tap.tapped_reward
        if terminated or truncated:
            info = info | {RETURN_METRIC: self.episode_return}
        reward = reward if self.in_training else self.tap.tapped_reward
        return observation, reward, terminated, truncated, info


def report_true_returns(env: Any, training: bool, notes: list[str]) -> Any:
    """Clipping only helps training, as does what lies outside RecordEpisodeStatistics."""
    aid, recorded, defining = None, False, []
    for layer in reversed(list(hooks.layers(env))):
        if isinstance(layer, RecordEpisodeStatistics):
            recorded, recorder = True, layer
        elif isinstance(layer, gymnasium.RewardWrapper) and "reward" not in vars(layer):
            if recorded or isinstance(layer, ClipReward):
                aid = layer
                break
            defining.append(type(layer).__name__)
    if defining and not recorded:
        notes.append(
            f"returns are sums of the rewards of {defining[-1]}; if it only helps training, put "
            "gymnasium.wrappers.RecordEpisodeStatistics under it"
        )
    if aid is None:
        return env
    source = recorder if recorded else aid.env
    tap = normalizers.Tap(source)
    notes.append(f"training uses the rewards of {type(aid).__name__}, and returns those under it")
    return UnwrappedReturn(hooks.insert_above(env, source, tap), tap, training)


def check_results_at_source(env: Any) -> None:
    """Gymnasium's wrappers would fail on an odd result, with words about their own code."""
    layers = list(hooks.layers(env))
    for outer, inner in zip(layers, layers[1:], strict=False):
        checked = hooks.is_gymnasiums(inner) or isinstance(inner, results.Inserted)
        if hooks.is_gymnasiums(outer) and not checked:
            outer.env = results.Inserted(inner)


def restore_attribute_speed(env: Any) -> None:
    """Once `vars` has been called on an object, CPython reaches its attributes slowly, until it has
    a new dict. One that something else refers to must stay."""
    for layer in hooks.layers(env):
        if type(vars(layer)) is dict and sys.getrefcount(vars(layer)) == 2:
            object.__setattr__(layer, "__dict__", dict(vars(layer).items()))


def adapt(env: Any, training: bool, original: bool) -> Any:
    """`original` is Adaptation's."""
    adaptation = Adaptation(original)
    bound_actions(env)
    env = normalizers.hand_over(env, training, adaptation)
    if not original:
        env = report_true_returns(env, training, adaptation.notes)
    env = masks.obey_observation(env, adaptation)
    check_results_at_source(env)
    adaptation.attach(env)
    restore_attribute_speed(env)
    return env
