"""Learns to remember, and carries the state from one prediction to the next."""

import gymnasium as gym
import numpy as np
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy


class Recall(gym.Env):
    """Shows a sign, hides it, and pays 1 for naming it at the third step."""

    observation_space = gym.spaces.Box(-1, 1, (1,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.steps = int(self.np_random.integers(2)), 0
        return np.float32([2 * self.sign - 1]), {}

    def step(self, action):
        self.steps += 1
        over = self.steps == 3
        return np.float32([0]), float(over and action == self.sign), over, False, {}


model = RecurrentPPO(
    "MlpLstmPolicy",
    make_vec_env(Recall, n_envs=4),
    n_steps=32,
    n_epochs=4,
    learning_rate=5e-3,
    policy_kwargs=dict(lstm_hidden_size=16),
    seed=0,
)
model.learn(3000)
vec_env = model.get_env()
assert evaluate_policy(model, vec_env, n_eval_episodes=20, warn=False) == (1, 0)

obs = vec_env.reset()
lstm_states = None
episode_starts = np.ones((vec_env.num_envs,), dtype=bool)
total = 0
for _ in range(15):
    action, lstm_states = model.predict(
        obs, state=lstm_states, episode_start=episode_starts, deterministic=True
    )
    obs, rewards, episode_starts, info = vec_env.step(action)
    total += rewards.sum()
assert total == 20, total
