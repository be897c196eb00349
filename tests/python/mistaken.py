"""A Gymnasium environment that makes the mistake that `fault` names, for `rondo check-env`."""

import gymnasium
import numpy as np


class FaultyWalk(gymnasium.Env):
    def __init__(self, fault="none"):
        self.observation_space = gymnasium.spaces.Box(-20, 20, (1,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.fault = fault
        self.place = 0.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = (np.random if self.fault == "own_chance" else self.np_random).uniform()
        self.steps = 0
        return np.float32([self.place]), {}

    def step(self, action):
        self.steps += 1
        self.place += action
        if self.steps == 9:
            if self.fault == "raises":
                raise ValueError("off the map")
            self.place = {"far": 21.0, "nan": np.nan}.get(self.fault, self.place)
        return np.float32([self.place]), float(action), False, self.steps == 10, {}
