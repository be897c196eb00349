"""Trains on an instance, and plays on the model's own vector."""

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO

env = gym.make("CartPole-v1", render_mode="rgb_array")
model = PPO("MlpPolicy", env, verbose=1, seed=0)
model.learn(total_timesteps=4000)
assert model.num_timesteps == 4096  # whole rollouts

vec_env = model.get_env()
obs = vec_env.reset()
ends = 0
for _ in range(500):
    action, _state = model.predict(obs, deterministic=True)
    obs, reward, done, info = vec_env.step(action)
    ends += done[0]
assert action.shape == (1,) and np.issubdtype(action.dtype, np.integer)
assert 1 <= ends <= 12, ends  # random play falls over about 22 times
assert vec_env.render("rgb_array").shape == (400, 600, 3)
env.close()
