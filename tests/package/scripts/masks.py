"""Trains and plays without ever taking a forbidden action."""

import gymnasium as gym
import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from sb3_contrib.common.wrappers import ActionMasker


class Doors(gym.Env):
    """Each of five doors opens once."""

    observation_space = gym.spaces.Box(0, 1, (1,), np.float32)
    action_space = gym.spaces.Discrete(5)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.shut = np.ones(5, bool)
        return np.float32([0]), {}

    def step(self, action):
        assert self.shut[action], "that door is open"
        self.shut[action] = False
        return np.float32([0]), 1.0, bool(self.shut.sum() == 1), False, {}


env = ActionMasker(Doors(), lambda env: env.shut.copy())
model = MaskablePPO("MlpPolicy", env, n_steps=64, seed=0).learn(128)
assert evaluate_policy(model, env, n_eval_episodes=5, warn=False) == (4, 0)

obs, _ = env.reset()
for _ in range(4):
    action, _ = model.predict(obs, action_masks=get_action_masks(env))
    obs, reward, terminated, truncated, info = env.step(action)
assert terminated
