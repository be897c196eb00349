"""Frames joined along an axis that they have already, with zeros before an episode's first."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rondo_rl.errors import InputError


class Stack:
    """Of one environment. `order` is "first", "last", None to tell from the space, or a dict."""

    def __init__(self, space: Any, count: int, order: Any) -> None:
        self.parts: dict[str, Stack] = {}
        self.space: Any
        if isinstance(space, spaces.Dict):
            orders = order if isinstance(order, dict) else dict.fromkeys(space.spaces, order)
            self.parts = {key: Stack(part, count, orders[key]) for key, part in space.items()}
            self.space = spaces.Dict({key: part.space for key, part in self.parts.items()})
            return
        if not isinstance(space, spaces.Box) or not space.shape:
            raise InputError(f"VecFrameStack stacks a Box or a Dict of them, not {space}")
        if count < 1 or order not in (None, "first", "last"):
            raise InputError(
                "VecFrameStack: n_stack must be at least 1, and channels_order first, last or None"
            )
        is_image = space.dtype == np.uint8 and len(space.shape) == 3
        first = order == "first" if order else is_image and np.argmin(space.shape) == 0
        self.axis, self.count = 0 if first else -1, count
        low, high = (np.concatenate([end] * count, self.axis) for end in (space.low, space.high))
        self.space = spaces.Box(low, high, dtype=space.dtype.type)
        self.frames: list[Any] = []

    def push(self, observation: Any, begins: bool = False) -> Any:
        if self.parts:
            return {key: part.push(observation[key], begins) for key, part in self.parts.items()}
        frame = np.array(observation, self.space.dtype)
        earlier = [np.zeros_like(frame)] * self.count if begins else self.frames
        self.frames = [*earlier[1:], frame]
        return np.concatenate(self.frames, self.axis)


class FrameStack(gymnasium.Wrapper[Any, Any, Any, Any]):
    """What VecFrameStack does, for an actor's single environment."""

    def __init__(self, env: Any, count: int, order: Any) -> None:
        super().__init__(env)
        self.stack = Stack(env.observation_space, count, order)
        self.observation_space = self.stack.space
        # The inner environment's saved state would lack the frames, so episodes are replayed.
        self.rondo_save = self.rondo_load = self.rondo_state_bytes = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self.stack.push(observation, begins=True), info

    def step(self, action: Any) -> Any:
        observation, *rest = self.env.step(action)
        return self.stack.push(observation), *rest
