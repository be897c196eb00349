"""Gives schedules as functions, and a network of another shape."""

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO

NOTHING = np.zeros(1, np.float32)


class Push(gym.Env):
    """Pays the action."""

    observation_space = action_space = gym.spaces.Box(-2, 2, (1,), np.float32)

    def reset(self, seed=None, options=None):
        return NOTHING, {}

    def step(self, action):
        return NOTHING, float(action[0]), True, False, {}


def first_half_only(value):
    return lambda progress_remaining: value if progress_remaining >= 0.5 else 0.0


def note_action(locals_, globals_):
    model = locals_["self"]
    actions[model.num_timesteps] = model.predict(NOTHING, deterministic=True)[0][0]
    return True


actions = {}
model = PPO(
    "MlpPolicy",
    Push(),
    learning_rate=first_half_only(1e-3),
    clip_range=lambda progress_remaining: 0.3 * progress_remaining,
    n_steps=128,
    policy_kwargs=dict(net_arch=dict(pi=[32, 16], vf=[24]), log_std_init=-2),
    seed=3,
)
model.learn(512, callback=note_action)

assert actions[1] < actions[256 + 1], (actions[1], actions[256 + 1])
assert actions[256 + 1] == actions[512] == model.predict(NOTHING, deterministic=True)[0][0]
spread = model.predict(np.tile(NOTHING, (2000, 1)))[0].std()
assert abs(spread - np.exp(-2)) < 0.02, spread
