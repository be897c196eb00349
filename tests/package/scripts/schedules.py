"""Gives schedules as functions, and a network of another shape."""

import numpy as np
from stable_baselines3 import PPO


def linear_schedule(initial):
    return lambda progress_remaining: progress_remaining * initial


def actions_after(steps, learning_rate):
    model = PPO(
        "MlpPolicy",
        "Pendulum-v1",
        learning_rate=learning_rate,
        clip_range=linear_schedule(0.3),
        n_steps=128,
        policy_kwargs=dict(net_arch=dict(pi=[32, 16], vf=[24]), log_std_init=-2),
        seed=3,
    )
    observations = np.tile(np.float32([1, 0, 0.5]), (2000, 1))
    untrained = model.predict(observations[0], deterministic=True)[0]
    model.learn(steps)
    spread = model.predict(observations)[0].std()
    return model.predict(observations[0], deterministic=True)[0] - untrained, spread


moved, _ = actions_after(512, linear_schedule(1e-3))
assert abs(moved) > 1e-4, moved
moved, spread = actions_after(512, lambda progress_remaining: 0.0)
assert moved == 0, moved
assert abs(spread - np.exp(-2)) < 0.02, spread
