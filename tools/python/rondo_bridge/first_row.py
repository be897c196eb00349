"""A Gymnasium vector environment as a single one, for all but the shards of a run."""

import copy
from typing import Any

import gymnasium

from rondo_bridge import hooks
from rondo_bridge.lockstep import SAME_STEP, Lockstep


class FirstRow(gymnasium.Env):
    """Each episode begins with a reset of the whole vector, so its own resets never show."""

    def __init__(self, vector: Any, resizable: bool) -> None:
        self.vector, self.metadata, self.render_mode = vector, vector.metadata, vector.render_mode
        self.lockstep, self.resizable = Lockstep(vector), resizable
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        self.drawn_row = 0
        self.has_moved_on = False  # the vector has begun the next episode
        for name in filter(self.lockstep.has, hooks.VALUES):
            setattr(self, name, self.lockstep.value_of(name))
        if self.lockstep.has_mask_method:
            self.action_masks = lambda: None if self.has_moved_on else self.lockstep.action_masks(0)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.lockstep.reset_all(seed)
        self.has_moved_on = False
        return self.lockstep.observation(0), self.lockstep.info(0)

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        lockstep = self.lockstep
        rewards, terminated, ended = lockstep.step_rows({0: action})
        if 0 in ended:
            self.has_moved_on = lockstep.mode == SAME_STEP
            observation, info = lockstep.ending(0)
            return observation, rewards[0], bool(terminated[0]), not terminated[0], info
        result = lockstep.observation(0), rewards[0], False, False, lockstep.info(0)
        if ended:
            result = copy.deepcopy(result)  # the reset may reuse the arrays
            lockstep.restart_spare(ended)
        return result

    def render(self) -> Any:
        inner = self.vector.unwrapped
        if inner.render_mode != self.render_mode:  # hooks.render has set it since
            for env in (inner, *getattr(inner, "envs", ())):
                env.unwrapped.render_mode = self.render_mode
        return self.vector.render()[self.drawn_row]

    def close(self) -> None:
        self.vector.close()
