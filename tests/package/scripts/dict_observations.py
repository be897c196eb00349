"""Learns from a picture and a number together."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3 import PPO


class Lamp(gym.Env):
    """Asks whether the lamp is on, or whether the number is positive."""

    observation_space = spaces.Dict(
        picture=spaces.Box(0, 255, (36, 36, 1), np.uint8), number=spaces.Box(-1, 1, (1,))
    )
    action_space = spaces.MultiDiscrete([2, 2])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.answers = self.np_random.integers(2, size=2)
        return self.look(), {}

    def look(self):
        return {
            "picture": np.full((36, 36, 1), 255 * self.answers[0], np.uint8),
            "number": np.float32([2 * self.answers[1] - 1]),
        }

    def step(self, action):
        return self.look(), float((action == self.answers).sum()), True, False, {}


env = Lamp()
model = PPO("MultiInputPolicy", env, n_steps=128, n_epochs=4, learning_rate=1e-3, seed=0)
model.learn(total_timesteps=1024)
for seed in range(12):
    obs, _ = env.reset(seed=seed)
    action, _ = model.predict(obs, deterministic=True)
    assert list(action) == list(env.answers), (action, env.answers)
