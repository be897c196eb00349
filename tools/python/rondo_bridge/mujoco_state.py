"""Copies the state of Gymnasium's own MuJoCo environments, so that no episode is replayed.

They draw random numbers only in `reset`, which is always seeded, so the generator is left out.
"""

import sys
from typing import Any

import numpy as np

from rondo_bridge import Refusal, hooks, wrappers
from rondo_bridge.adaptation import Adaptation


def can_copy(env: Any) -> bool:
    """Not a subclass or an unknown wrapper, which may have state of its own."""
    *outer, task = hooks.layers(env)
    return (
        type(task).__module__.startswith("gymnasium.envs.mujoco.")
        and "mujoco" in sys.modules
        and hasattr(task, "data")
        and not task.model.opt.enableflags  # sleeping bodies, for one, are not in the state
        and not wrappers.is_patched(task)
        and all(wrappers.is_stateless(layer) for layer in outer)
        and not Adaptation.of(env).original  # those runs' checkpoints hold actions to replay
    )


def physics_of(task: Any) -> Any:
    """mjSTATE_FULLPHYSICS lacks the solver's warm start, and so goes on with other bits."""
    import mujoco

    kind = mujoco.mjtState.mjSTATE_INTEGRATION
    physics = np.empty(mujoco.mj_stateSize(task.model, kind))
    mujoco.mj_getState(task.model, task.data, physics, kind)
    return physics


def positions_of(task: Any) -> list[Any]:
    """Ant and Humanoid measure their speed from these. They date from before the last tick, so no
    mj_forward can compute them from the state."""
    return [task.data.xpos, task.data.xipos]


def save(env: Any) -> bytes:
    steps = [layer._elapsed_steps for layer in hooks.time_limits(env)]
    parts = [steps, physics_of(env.unwrapped), *positions_of(env.unwrapped)]
    return np.concatenate(parts, axis=None, dtype="<f8").tobytes()


def load(env: Any, state: bytes) -> None:
    import mujoco

    env.reset(seed=0)  # Gymnasium allows no step before a reset
    if len(state) != len(save(env)) or not np.isfinite(np.frombuffer(state, "<f8")).all():
        raise Refusal("the state is damaged, or is that of another MuJoCo model")
    task, limits = env.unwrapped, hooks.time_limits(env)
    positions = positions_of(task)
    ends = np.cumsum([len(limits), physics_of(task).size, positions[0].size])
    steps, physics, *saved_positions = np.split(np.frombuffer(state, "<f8").copy(), ends)
    for layer, count in zip(limits, steps, strict=True):
        layer._elapsed_steps = int(count)
    mujoco.mj_setState(task.model, task.data, physics, mujoco.mjtState.mjSTATE_INTEGRATION)
    for array, saved in zip(positions, saved_positions, strict=True):
        array[:] = saved.reshape(array.shape)
