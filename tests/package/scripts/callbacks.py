"""Saves, evaluates, logs and stops from callbacks."""

import csv
import os

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import (
    BaseCallback,
    CallbackList,
    CheckpointCallback,
    EvalCallback,
    StopTrainingOnRewardThreshold,
)
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor


class StopAt(BaseCallback):
    def __init__(self, steps):
        super().__init__()
        self.steps = steps
        self.events = []

    def _on_training_start(self):
        self.events.append("start")

    def _on_step(self):
        self.logger.record("own/steps_left", self.steps - self.num_timesteps)
        return self.num_timesteps < self.steps

    def _on_training_end(self):
        self.events.append("end")


eval_env = Monitor(gym.make("CartPole-v1"))
stop = StopAt(1024)
evaluation = EvalCallback(
    eval_env, best_model_save_path="best", log_path="evals", eval_freq=256, n_eval_episodes=2
)
checkpoints = CheckpointCallback(save_freq=512, save_path="saved", name_prefix="pole")
model = PPO("MlpPolicy", "CartPole-v1", n_steps=128, n_epochs=2, seed=0)
model.set_logger(configure("log", ["csv"]))
model.learn(100_000, callback=CallbackList([checkpoints, evaluation, stop]))

assert model.num_timesteps == 1024 and stop.events == ["start", "end"]
assert sorted(os.listdir("saved")) == ["pole_1024_steps.zip", "pole_512_steps.zip"]
assert PPO.load("saved/pole_512_steps").num_timesteps == 512
scores = np.load("evals/evaluations.npz")
assert list(scores["timesteps"]) == [256, 512, 768, 1024]
means = scores["results"].mean(axis=1)
assert evaluation.best_mean_reward == means.max()
assert PPO.load("best/best_model").num_timesteps == scores["timesteps"][means.argmax()]
with open("log/progress.csv") as file:
    columns = next(csv.reader(file))
assert {"own/steps_left", "rollout/ep_rew_mean", "eval/mean_reward"} <= set(columns), columns

good_enough = StopTrainingOnRewardThreshold(reward_threshold=5)
model.learn(100_000, callback=EvalCallback(eval_env, good_enough, eval_freq=128, n_eval_episodes=1))
assert model.num_timesteps == 128
