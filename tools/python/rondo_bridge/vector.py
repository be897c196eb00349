"""Plain environments stepped in a loop, with their inputs and outputs in shared memory."""

import mmap
import struct
from dataclasses import dataclass
from itertools import compress
from time import monotonic
from typing import Any

import numpy as np

from rondo_bridge import Refusal, copies, hooks, link, mujoco_state, sources
from rondo_bridge.results import ACTS, TERMINATED, TRUNCATED, of_reset, of_step, single_number
from rondo_bridge.spaces import Actions, fields_of

CHOSEN_WITH_RESET = 2  # a step that ends the episode also begins the next, as in vector.c
SEEDS = 1 << 31  # many environments pass theirs to a library that takes only 31 or 32 bits
SIZE = struct.Struct("<I")


def split_states(states: bytes, count: int) -> list[bytes]:
    parts, end = [], 0
    for _ in range(count):
        start = end + SIZE.size
        end = start + int.from_bytes(states[end:start], "little")
        if end > len(states):
            raise Refusal("the state is damaged: it ends early")
        parts.append(states[start:end])
    if end != len(states):
        raise Refusal("the state is damaged: it is too long")
    return parts


@dataclass
class Outcomes:
    """Arrays in the shared memory, with a row for each agent of each environment."""

    status: Any
    reward: Any
    masks: Any
    frames: list[Any]


class Vector:
    def __init__(
        self,
        name: str,
        settings: dict[str, str],
        training: bool,
        count: int,
        masked: bool,
        metrics: list[str],
        frame_bytes: list[int],
        layout: dict[str, Any],
        draws: bool,
        provenance: dict[str, Any],
        agents: int,
        row: int | None = None,  # its environment's place in the shared memory, in a worker
    ) -> None:
        self.envs = self.make_envs(name, settings, count, training=training, draws=draws)
        sources.check_loaded(provenance)
        if row is not None:
            copies.seed_globally_at_resets(self.envs[0])
        self.indices, self.agents = range(count), agents
        self.fields = fields_of(self.envs[0])
        self.space = Actions(self.envs[0].action_space)
        self.masked, self.metric_names = masked, metrics
        self.mask_methods = [hooks.find(env, "action_masks") for env in self.envs]
        # The parent asks for a state only if the start-up check has found one of the two ways.
        self.copier: Any = hooks if hooks.state_bytes(self.envs[0]) else mujoco_state
        memory = memoryview(mmap.mmap(link.MEMORY, layout["bytes"]))

        def rows(offset: int, dtype: Any, *shape: int, each: int = agents) -> Any:
            first = (row or 0) * each
            return np.ndarray((first + count * each, *shape), dtype, memory, offset)[first:]

        # One element of a memoryview is several times quicker to reach than one of an array.
        self.chosen = rows(layout["chosen"], np.uint8, each=1).data
        self.seeds = rows(layout["seeds"], np.uint64, each=1).data
        self.actions = rows(layout["actions"], self.space.dtype, self.space.count)
        self.choices, self.table = self.actions.reshape(-1).data, self.space.table()
        self.metrics = rows(layout["metrics"], np.float32, len(metrics), each=1)
        self.out, self.ahead = (
            Outcomes(
                rows(start + layout["status"], np.uint8).data,
                rows(start + layout["reward"], np.float32).data,
                rows(start + layout["mask"], np.uint8, sum(self.space.choices) if masked else 0),
                [
                    rows(start + offset, field.dtype, *field.shape)
                    for field, offset in zip(self.fields, layout["frames"], strict=False)
                ],
            )
            for start in (0, layout["ahead"])
        )
        if [frames[0].nbytes for frames in self.out.frames] != frame_bytes:
            raise Refusal("its observation space differs from one instance to the next")
        self.plain_shape = self.fields[0].shape if self.fields[0].is_plain() else None

    def make_envs(self, name: str, settings: dict[str, str], count: int, **use: bool) -> list[Any]:
        make = copies.copy_maker(name, settings, **use)
        return [make() for _ in range(count)]

    def close(self) -> None:
        for env in self.envs:
            copies.close(env)

    def write_frames(self, out: Outcomes, i: int, observation: Any) -> None:
        if type(observation) is np.ndarray and observation.shape == self.plain_shape:
            out.frames[0][i] = observation
            return
        for field, frames in zip(self.fields, out.frames, strict=True):
            field.write(frames[i], observation)

    def write_mask(self, out: Outcomes, i: int, info: dict[str, Any]) -> None:
        mask = hooks.mask(self.mask_methods[i], info, out.masks.shape[1])
        out.masks[i] = 1 if mask is None else mask

    def write_ending(self, i: int, terminated: bool, info: dict[str, Any]) -> None:
        self.out.status[i] = TERMINATED if terminated else TRUNCATED
        for column, name in enumerate(self.metric_names):
            if name in info:  # the others keep the parent's NaN, which means no value
                self.metrics[i, column] = single_number(info[name], f"info[{name!r}]")
        if self.masked and terminated:
            self.out.masks[i] = 1
        elif self.masked:
            self.write_mask(self.out, i, info)

    def begin_episode(self, out: Outcomes, i: int) -> None:
        link.heartbeat()
        observation, info = of_reset(self.envs[i].reset(seed=self.seeds[i] % SEEDS))
        self.write_frames(out, i, observation)
        out.status[i], out.reward[i] = ACTS, 0
        if self.masked:
            self.write_mask(out, i, info)

    def reset(self) -> None:
        for i in compress(self.indices, self.chosen):
            self.begin_episode(self.out, i)

    def write_step(self, i: int, result: Any) -> bool:
        """Returns whether the episode has ended."""
        observation, self.out.reward[i], terminated, truncated, info = of_step(result)
        self.write_frames(self.out, i, observation)
        if terminated or truncated:
            self.write_ending(i, terminated, info)
        elif self.masked:
            self.write_mask(self.out, i, info)
        return terminated or truncated

    def step(self) -> None:
        """The parent has set each status to ACTS. The usual step costs no call of Rondo's own."""
        envs, table, choices = self.envs, self.table, self.choices
        actions: Any = None if table else self.space.convert(self.actions)
        frames, rewards, array = self.out.frames[0], self.out.reward, np.ndarray
        shape = None if self.masked else self.plain_shape
        to_reset = []
        for i in compress(self.indices, self.chosen):
            if monotonic() > link.next_heartbeat:
                link.heartbeat()
            result = envs[i].step(table[choices[i]] if table else actions[i])
            if type(result) is tuple and len(result) == 5:
                observation, reward, terminated, truncated, info = result
                if (
                    terminated is False
                    and truncated is False
                    and type(observation) is array
                    and observation.shape == shape
                    and isinstance(reward, float)
                    and type(info) is dict
                ):
                    frames[i], rewards[i] = observation, reward
                    continue
            if self.write_step(i, result) and self.chosen[i] == CHOSEN_WITH_RESET:
                to_reset.append(i)
        for i in to_reset:
            self.begin_episode(self.ahead, i)

    def save(self) -> bytes:
        states = []
        for env in self.envs:
            link.heartbeat()
            states.append(self.copier.save(env))
        return b"".join(SIZE.pack(len(state)) + state for state in states)

    def load(self, states: bytes) -> None:
        for env, state in zip(self.envs, split_states(states, len(self.envs)), strict=True):
            link.heartbeat()
            self.copier.load(env, state)

    def draw(self, index: int, width: int, height: int) -> bytes:
        return hooks.picture(self.envs[index], width, height).tobytes()

    def measure(self) -> bytes:
        """PythonPicture, of python.h."""
        height, width = hooks.render(self.envs[0]).shape[:2]
        rate = self.envs[0].metadata.get("render_fps") or 0
        return struct.pack("<IId", width, height, float(rate))
