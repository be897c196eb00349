"""Plain environments stepped in a loop, with their inputs and outputs in shared memory.

Gymnasium's vector classes are not used: they reset by themselves, and here the parent does.
"""

import mmap
import struct
from itertools import compress
from typing import Any

import numpy as np

from rondo_bridge import Refusal, hooks, link
from rondo_bridge.describe import as_number
from rondo_bridge.makers import maker
from rondo_bridge.spaces import Actions, fields_of

ACTS, TERMINATED, TRUNCATED = 1, 2, 3  # as in actor/env/env.h
SIZE = struct.Struct("<I")


class Vector:
    def __init__(
        self,
        name: str,
        settings: dict[str, str],
        training: bool,
        count: int,
        masked: bool,
        figures: list[str],
        frame_bytes: list[int],
        layout: dict[str, Any],
    ) -> None:
        make = maker(name, settings, training)
        self.envs = [make() for _ in range(count)]
        self.indices = range(count)
        self.fields = fields_of(self.envs[0].observation_space)
        self.space = Actions(self.envs[0].action_space)
        self.masked, self.figure_names = masked, figures
        self.mask_methods = [hooks.find(env, "action_masks") for env in self.envs]
        memory = memoryview(mmap.mmap(link.MEMORY, layout["bytes"]))

        def rows(offset: int, dtype: Any, *shape: int) -> Any:
            return np.ndarray((count, *shape), dtype, memory, offset)

        # One element of a memoryview is several times quicker to reach than one of an array.
        self.chosen = rows(layout["chosen"], np.uint8).data
        self.seeds = rows(layout["seeds"], np.uint64).data
        self.status = rows(layout["status"], np.uint8).data
        self.reward = rows(layout["reward"], np.float32).data
        self.actions = rows(layout["actions"], self.space.dtype, self.space.count)
        self.figures = rows(layout["figures"], np.float32, len(figures))
        self.masks = rows(layout["mask"], np.uint8, sum(self.space.choices) if masked else 0)
        self.frames = [
            rows(offset, field.dtype, *field.shape)
            for field, offset in zip(self.fields, layout["frames"], strict=False)
        ]
        if [frames[0].nbytes for frames in self.frames] != frame_bytes:
            raise Refusal("its observation space differs from one instance to the next")
        self.plain_shape = self.fields[0].shape if self.fields[0].is_plain() else None

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def write_frames(self, i: int, observation: Any) -> None:
        if type(observation) is np.ndarray and observation.shape == self.plain_shape:
            self.frames[0][i] = observation
            return
        for field, frames in zip(self.fields, self.frames, strict=True):
            field.write(frames[i], observation)

    def write_mask(self, i: int, info: dict[str, Any]) -> None:
        mask = hooks.mask(self.mask_methods[i], info, self.masks.shape[1])
        self.masks[i] = 1 if mask is None else mask

    def write_ending(self, i: int, terminated: bool, info: dict[str, Any]) -> None:
        self.status[i] = TERMINATED if terminated else TRUNCATED
        for column, name in enumerate(self.figure_names):
            if name in info:  # the others keep the parent's NaN, which means no value
                self.figures[i, column] = as_number(info[name])
        if self.masked and terminated:
            self.masks[i] = 1
        elif self.masked:
            self.write_mask(i, info)

    def reset(self) -> None:
        for i in compress(self.indices, self.chosen):
            # Many environments pass their seed to a library that takes only 31 or 32 bits.
            observation, info = self.envs[i].reset(seed=self.seeds[i] % (1 << 31))
            self.write_frames(i, observation)
            self.status[i], self.reward[i] = ACTS, 0
            if self.masked:
                self.write_mask(i, info)

    def step(self) -> None:
        actions = self.space.convert(self.actions)
        envs, status, rewards, masked = self.envs, self.status, self.reward, self.masked
        frames, plain_shape, array = self.frames[0], self.plain_shape, np.ndarray
        for i in compress(self.indices, self.chosen):
            observation, reward, terminated, truncated, info = envs[i].step(actions[i])
            if type(observation) is array and observation.shape == plain_shape:
                frames[i] = observation  # the usual case, without a call
            else:
                self.write_frames(i, observation)
            rewards[i] = reward if type(reward) is float else as_number(reward)
            if terminated or truncated:
                self.write_ending(i, terminated, info)
                continue
            status[i] = ACTS
            if masked:
                self.write_mask(i, info)

    def save(self) -> bytes:
        return b"".join(SIZE.pack(len(state)) + state for state in map(hooks.save, self.envs))

    def load(self, states: bytes) -> None:
        end = 0
        for env in self.envs:
            start = end + SIZE.size
            end = start + int.from_bytes(states[end:start], "little")
            if end > len(states):
                raise Refusal("the state is damaged: it ends early")
            hooks.load(env, states[start:end])
        if end != len(states):
            raise Refusal("the state is damaged: it is too long")

    def draw(self, index: int, width: int, height: int) -> bytes:
        return hooks.picture(self.envs[index], width, height).tobytes()

    def measure(self) -> bytes:
        """PythonPicture, of python.h."""
        height, width = hooks.render(self.envs[0]).shape[:2]
        rate = self.envs[0].metadata.get("render_fps") or 0
        return struct.pack("<IId", width, height, float(rate))
