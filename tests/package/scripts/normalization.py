"""Learns from observations far from zero, and keeps the statistics with the model."""

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize


class Barometer(gym.Env):
    """Pays 100 for saying whether the pressure is above 1,000."""

    observation_space = gym.spaces.Box(900, 1100, (1,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.high = int(self.np_random.integers(2))
        self.pressure = np.float32([990 + 20 * self.high + self.np_random.uniform(-2, 2)])
        return self.pressure, {}

    def step(self, action):
        return self.pressure, 100.0 * float(action == self.high), True, False, {}


def make_env():
    return Monitor(Barometer())


vec_env = VecNormalize(DummyVecEnv([make_env] * 2), norm_obs=True, norm_reward=True, clip_obs=10.0)
model = PPO("MlpPolicy", vec_env, n_steps=128, learning_rate=1e-3, seed=0)
model.learn(total_timesteps=1024)
model.save("barometer")
vec_env.save("vec_normalize.pkl")
del model, vec_env

vec_env = VecNormalize.load("vec_normalize.pkl", DummyVecEnv([make_env]))
vec_env.training = False
vec_env.norm_reward = False
model = PPO.load("barometer", env=vec_env)
assert evaluate_policy(model, vec_env, n_eval_episodes=20) == (100, 0)
