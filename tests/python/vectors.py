"""Gymnasium vector environments for test_vector_envs.c."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space


class Stroll(gymnasium.Env):
    """Short episodes that end in both ways. It raises on an action that its mask forbids."""

    observation_space = Dict(place=Box(-99, 99, (2,), np.float32), closed=Discrete(3))
    action_space, rondo_figures, rondo_history = Discrete(3), ("steps",), 2

    def show(self):
        self.closed = int(self.np_random.integers(3))
        info = {"action_mask": np.arange(3) != self.closed, "steps": self.steps}
        return {"place": self.place.astype(np.float32), "closed": self.closed}, info

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.normal(size=2), 0
        return self.show()

    def step(self, action):
        assert action != self.closed
        self.place, self.steps = self.place + (action - 1) * self.np_random.random(), self.steps + 1
        observation, info = self.show()
        return observation, self.place[1], abs(self.place[0]) > 1.5, self.steps == 9, info


def strolls(num_envs, mode):
    return SyncVectorEnv([Stroll] * num_envs, autoreset_mode=mode)


def three_poles():
    return gymnasium.make_vec("CartPole-v1", 3, "sync")


class Counters(VectorEnv):
    """One generator serves all rows. Each counts down to 0, pays 1 a step and is then truncated.
    A step that only resets pays 100."""

    single_observation_space, single_action_space = Box(0, 9, (1,), np.float32), Discrete(3)

    def __init__(self, num_envs=7, mode="NextStep"):
        self.num_envs, self.mode = num_envs, AutoresetMode(mode)
        self.metadata = {"autoreset_mode": self.mode}
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.left = np.zeros((num_envs, 1), np.float32)

    def restart(self, rows):
        self.left[rows, 0] = self.np_random.integers(2, 5, rows.sum())

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.restart(options["reset_mask"] if options else np.ones(self.num_envs, bool))
        return self.left, {}

    def step(self, actions):
        spent = self.left[:, 0] == 0
        assert self.mode == AutoresetMode.NEXT_STEP or not spent.any()
        self.left -= 1
        self.restart(spent)
        ended, info = self.left[:, 0] == 0, {}
        if self.mode == AutoresetMode.SAME_STEP and ended.any():
            info = {"final_obs": self.left.copy()}
            self.restart(ended)
        return self.left, np.where(spent, 100, 1), np.zeros_like(ended), ended, info
