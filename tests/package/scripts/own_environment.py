"""Checks and learns an environment that the script itself defines."""

import warnings

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor


class Corridor(gym.Env):
    """The way out is in the middle, and each step costs 1."""

    def __init__(self, reach):
        super().__init__()
        self.reach = reach
        self.action_space = spaces.Discrete(2)
        self.observation_space = spaces.Box(-reach, reach, shape=(1,), dtype=np.float32)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = int(self.np_random.choice([-3, 3])), 0
        return np.array([self.place], np.float32), {}

    def step(self, action):
        self.place = int(np.clip(self.place + (1 if action == 1 else -1), -self.reach, self.reach))
        self.steps += 1
        return np.array([self.place], np.float32), -1.0, self.place == 0, self.steps >= 20, {}


env = Corridor(reach=4)
with warnings.catch_warnings():
    warnings.simplefilter("error", UserWarning)
    check_env(env, warn=True)
model = PPO("MlpPolicy", env, n_steps=256, learning_rate=3e-3, seed=0).learn(1500)

assert evaluate_policy(model, Monitor(Corridor(reach=4)), n_eval_episodes=8) == (-3, 0)
action, state = model.predict(np.array([2], np.float32), deterministic=True)
assert action.shape == () and action == 0 and state is None
