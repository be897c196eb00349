"""A Gymnasium vector environment of one, as a single environment.

Rondo seeds each episode and steps any subset of its copies, and a larger vector allows neither.
"""

from typing import Any

import gymnasium
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from rondo_bridge import Refusal

INNER_VALUES = ("rondo_history", "rondo_figures", "rondo_isolate")


def single_info(info: dict[str, Any]) -> dict[str, Any]:
    """A vector's info has an array for each key, and under `_key` the rows that have a value."""
    return {
        key: single_info(value) if isinstance(value, dict) else value[0]
        for key, value in info.items()
        if (isinstance(value, dict) or hasattr(value, "__len__") and len(value) == 1)
        and info.get(f"_{key}", [True])[0]
    }


class VectorOfOne(gymnasium.Env):
    """A reset follows each ending, so the vector's own resets never show, whatever its mode."""

    def __init__(self, vector: Any) -> None:
        if vector.num_envs != 1:
            vector.close()
            raise Refusal(
                f"it makes a vector of {vector.num_envs} environments; make it a vector of one, "
                "and set their number with run.envs"
            )
        self.vector, self.metadata, self.render_mode = vector, vector.metadata, vector.render_mode
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        mode = vector.metadata.get("autoreset_mode")
        self.same_step = getattr(mode, "value", mode) == "SameStep"
        for name in filter(self.inner_has, INNER_VALUES):
            setattr(self, name, vector.unwrapped.call(name)[0])
        if self.inner_has("action_masks"):
            self.action_masks = lambda: vector.unwrapped.call("action_masks")[0]

    def inner_has(self, name: str) -> bool:
        """Only Gymnasium's sync and async vectors hold single environments."""
        call = getattr(self.vector.unwrapped, "call", None)
        return bool(call and call("has_wrapper_attr", name)[0])

    def first_of(self, observations: Any) -> Any:
        return next(iter(iterate(self.vector.observation_space, observations)))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observations, info = self.vector.reset(seed=seed, options=options)
        return self.first_of(observations), single_info(info)

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        actions = concatenate(self.action_space, [action], create_empty_array(self.action_space))
        observations, rewards, terminated, truncated, infos = self.vector.step(actions)
        observation, info = self.first_of(observations), single_info(infos)
        if self.same_step and (terminated[0] or truncated[0]):
            if "final_obs" not in info:
                raise Refusal("its autoreset mode is SameStep, and its info has no final_obs")
            observation, info = info["final_obs"], info.get("final_info", info)
        return observation, rewards[0], terminated[0], truncated[0], info

    def render(self) -> Any:
        return self.vector.render()[0]

    def close(self) -> None:
        self.vector.close()
