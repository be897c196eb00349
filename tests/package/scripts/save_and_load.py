"""Saves a model, loads it, and trains it further."""

import os

import gymnasium as gym
import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.dqn import MlpPolicy

model = DQN(MlpPolicy, "CartPole-v1", learning_rate=1e-3, buffer_size=5000, gamma=0.95, seed=1)
model.learn(total_timesteps=600)
observations = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
before, _ = model.predict(observations, deterministic=True)
model.save("dqn_cartpole")
assert os.path.isfile("dqn_cartpole.zip")
del model

model = DQN.load("dqn_cartpole")
assert (model.predict(observations, deterministic=True)[0] == before).all()
assert model.gamma == 0.95 and model.num_timesteps == 600

model = DQN.load("dqn_cartpole", env=gym.make("CartPole-v1"))
model.learn(total_timesteps=400, reset_num_timesteps=False)
assert model.num_timesteps == 1000
returns, lengths = evaluate_policy(
    model, model.get_env(), n_eval_episodes=3, return_episode_rewards=True
)
assert len(returns) == 3 and returns == lengths  # CartPole pays 1 for each step
