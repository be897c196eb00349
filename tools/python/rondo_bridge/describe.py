"""The start-up check of an environment: its spaces, its hooks, and whether it is deterministic."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

from rondo_bridge import (
    Refusal,
    copies,
    hooks,
    link,
    makers,
    mujoco_state,
    normalizers,
    sources,
    stored_spaces,
)
from rondo_bridge.adaptation import Adaptation
from rondo_bridge.describe_vector import describe_vector
from rondo_bridge.player import CHECK_STEPS, Player, player_of
from rondo_bridge.spaces import Field

ENDLESS_CHECK_STEPS = 2000  # for one with no time limit, until an episode ends
MAX_METRICS = 16


def goes_on_alike(player: Player, copier: ModuleType) -> bool:
    """After a `load` of what `save` gave. Both are the copier's."""
    state, mask = copier.save(player.env), player.mask
    player.forget(0)
    digest = player.play(CHECK_STEPS)
    player.take_detour()
    link.heartbeat()
    copier.load(player.env, state)
    player.mask = mask
    return player.play(CHECK_STEPS) == digest


def mujoco_state_bytes(player: Player) -> int:
    """0 if its episodes must be replayed."""
    exact = mujoco_state.can_copy(player.env) and goes_on_alike(player, mujoco_state)
    return len(mujoco_state.save(player.env)) if exact else 0


def find_doubt(player: Player, digest: str) -> str:
    """Why the environment does not repeat itself, or nothing. `digest` is of its first steps."""
    if not hooks.state_bytes(player.env):  # then an episode must owe nothing to the one before
        player.take_detour()
        player.reset()
        same = player.play(CHECK_STEPS) == digest
        return "" if same else "the same seed and actions gave another episode"
    return "" if goes_on_alike(player, hooks) else "it went on differently after rondo_load"


def seems_endless(player: Player, name: str) -> bool:
    if hooks.time_limits(player.env) or copies.is_rondos_own(name) or copies.is_ale(player.env):
        return False
    for _ in range(ENDLESS_CHECK_STEPS):
        if player.endings:
            break
        player.step()
    return not player.endings


def describe_fields(env: Any, fields: list[Field]) -> list[dict[str, Any]]:
    history, names = hooks.find(env, "rondo_history", 1), [field.name for field in fields]
    depths = history if isinstance(history, dict) else dict.fromkeys(names, history)
    for name, depth in depths.items():
        if name not in names:
            raise Refusal(f"rondo_history names {name!r}, and the fields are {', '.join(names)}")
        if not isinstance(depth, int | np.integer) or not 1 <= depth <= 1024:
            raise Refusal(f"rondo_history must be from 1 to 1024, not {depth!r}")
    return [field.describe() | {"history": int(depths.get(field.name, 1))} for field in fields]


def describe_metrics(env: Any) -> list[str]:
    metrics = hooks.find(env, "rondo_figures", ())
    if isinstance(metrics, str) or len(metrics) > MAX_METRICS:
        raise Refusal(f"rondo_figures must be a tuple of up to {MAX_METRICS} names")
    return list(metrics)


def describe(
    name: str, settings: dict[str, str], draws: bool, one_copy: bool = False
) -> dict[str, Any]:
    """It holds one copy. compare.py does the rest."""
    loaded_before = set(sys.modules)
    sources.watch_loads_by_path()
    env = copies.copy_maker(name, settings, True, draws)()
    try:
        player = player_of(env)
        player.reset()
        digest = player.play(CHECK_STEPS)
        doubt = find_doubt(player, digest)
        if doubt:
            normalizers.refuse_running_statistics(env)
        hook_bytes = hooks.state_bytes(env)
        state_bytes = hook_bytes or (0 if doubt else mujoco_state_bytes(player))
        endless = not one_copy and seems_endless(player, name)
        if draws:
            link.heartbeat()
            hooks.picture(env, 8, 8)
        vector = describe_vector(env, name, settings, draws, one_copy)
        link.heartbeat()
        isolated = hooks.find(env, "rondo_isolate")
        provenance: dict[str, Any] = sources.record(name, loaded_before)
        provenance["one_copy"] = one_copy
        provenance["spaces"] = stored_spaces.record(env, player.fields, player.actions)
        return {
            "agents": player.agents,
            "fields": describe_fields(env, player.fields),
            "actions": player.actions.describe(),
            "leaves_history": makers.leaves_history(name, settings),
            "masked": player.mask is not None,
            "metrics": describe_metrics(env),
            "state_bytes": state_bytes,
            "has_hooks": hook_bytes > 0,
            "time_limit": min((t._max_episode_steps for t in hooks.time_limits(env)), default=0),
            "doubt": doubt,
            "digest": digest,
            "endless": endless,
            "isolated": None if isolated is None or one_copy else bool(isolated),
            "provenance": provenance,
            **vector,
            **Adaptation.of(env).describe(player.fields),
        }
    finally:
        copies.close(env)
