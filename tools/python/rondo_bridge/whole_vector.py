"""A shard's environments as one Gymnasium vector environment.

Its rows cannot rest. One that a step does not choose plays on unseen, so it must be reset before
it is chosen again.
"""

import functools
from itertools import compress
from typing import Any

import numpy as np

from rondo_bridge import Refusal, link, makers
from rondo_bridge.lockstep import DISABLED, NEXT_STEP, SAME_STEP, UNSEEDED
from rondo_bridge.results import ACTS, IDLE, TERMINATED, TRUNCATED
from rondo_bridge.vector import CHOSEN_WITH_RESET, SEEDS, Outcomes, Vector


class WholeVector(Vector):
    def __init__(self, seeding: str, **request: Any) -> None:
        super().__init__(**request)
        self.seeding, self.lockstep = seeding, self.envs[0].lockstep
        self.mask_methods = [
            self.lockstep.has_mask_method and functools.partial(self.lockstep.action_masks, i)
            for i in self.indices
        ]
        self.batch_shape = self.plain_shape and (len(self.indices), *self.plain_shape)
        self.rewards = np.asarray(self.out.reward)
        self.ended: list[int] = []
        self.resets_late = seeding == UNSEEDED and self.lockstep.mode == NEXT_STEP
        # Then an ending needs no more than its status.
        self.plain_endings = not (
            self.lockstep.mode == SAME_STEP or self.masked or self.metric_names
        )

    def make_envs(self, name: str, settings: dict[str, str], count: int, **_: bool) -> list[Any]:
        link.heartbeat()
        return [makers.make_checked(name, settings, True, width=count)]

    def write_row(self, out: Outcomes, i: int) -> None:
        self.write_frames(out, i, self.lockstep.observation(i))
        if self.masked:
            self.write_mask(out, i, self.lockstep.info(i))

    def write_beginnings(self, out: Outcomes, rows: list[int]) -> None:
        for i in rows:
            self.write_row(out, i)
            out.status[i], out.reward[i] = ACTS, 0

    def begin_episodes(self, out: Outcomes, rows: list[int]) -> None:
        if self.resets_late:  # the next step does it, and ignores their actions
            for i in rows:
                out.status[i] = IDLE
            return
        if self.seeding != UNSEEDED or self.lockstep.mode == DISABLED:
            link.heartbeat()
            self.lockstep.reset_rows(rows, [self.seeds[i] % SEEDS for i in rows], self.seeding)
        self.write_beginnings(out, rows)

    def reset(self) -> None:
        rows = list(compress(self.indices, self.chosen))
        if self.seeding == UNSEEDED and len(rows) == len(self.indices):
            self.lockstep.reset_all(self.seeds[0] % SEEDS)
            return self.write_beginnings(self.out, rows)
        if self.seeding == UNSEEDED and not set(rows) <= set(self.ended):
            raise Refusal("it cannot reset one environment in the middle of an episode")
        self.begin_episodes(self.out, rows)

    def write_ending_of(self, i: int, terminated: bool) -> None:
        observation, info = self.lockstep.ending(i)
        self.write_frames(self.out, i, observation)
        self.write_ending(i, terminated, info)
        if self.masked and self.lockstep.has_mask_method and self.lockstep.mode == SAME_STEP:
            self.out.masks[i] = 1  # the method tells of the next episode

    def step(self) -> None:
        lockstep, out, chosen = self.lockstep, self.out, self.chosen.tobytes()
        actions = self.space.convert(self.actions)
        if 0 in chosen:
            result = lockstep.step_rows({i: actions[i] for i in compress(self.indices, chosen)})
        else:
            result = lockstep.step(actions)
        self.rewards[...], terminated, self.ended = result
        observations, ended = lockstep.observations, self.ended
        whole = type(observations) is np.ndarray and observations.shape == self.batch_shape
        if whole:
            out.frames[0][...] = observations
        if self.masked or not whole:
            for i in compress(self.indices, chosen):
                if i not in ended:
                    self.write_row(out, i)
        if not ended:
            return
        if whole and self.plain_endings and "final_obs" not in lockstep.infos:
            for i in ended:
                out.status[i] = TERMINATED if terminated[i] else TRUNCATED
        else:
            for i in ended:
                self.write_ending_of(i, terminated[i])
        if 0 in chosen:
            lockstep.restart_spare([i for i in ended if not chosen[i]])
        if rows := [i for i in ended if chosen[i] == CHOSEN_WITH_RESET]:
            self.begin_episodes(self.ahead, rows)

    def draw(self, index: int, width: int, height: int) -> bytes:
        self.envs[0].drawn_row = index
        return super().draw(0, width, height)
