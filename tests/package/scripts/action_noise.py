"""Trains TD3 with exploration noise, and SAC, to aim at a target."""

import gymnasium as gym
import numpy as np
from stable_baselines3 import SAC, TD3
from stable_baselines3.common.noise import NormalActionNoise


class Aim(gym.Env):
    """The best action is 12 plus the observation."""

    observation_space = gym.spaces.Box(-1, 1, (1,), np.float32)
    action_space = gym.spaces.Box(10, 14, (1,), np.float32)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.target = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.target, {}

    def step(self, action):
        return self.target, -float((action[0] - 12 - self.target[0]) ** 2), True, False, {}


env = Aim()
n_actions = env.action_space.shape[-1]
noise = NormalActionNoise(mean=np.zeros(n_actions), sigma=0.2 * np.ones(n_actions))
shared = dict(learning_rate=3e-3, batch_size=64, policy_kwargs=dict(net_arch=[32, 32]), seed=0)
for model in (
    TD3("MlpPolicy", env, action_noise=noise, **shared),
    SAC("MlpPolicy", env, ent_coef="auto_0.1", **shared),
):
    model.learn(total_timesteps=600, log_interval=10)
    actions, _ = model.predict(np.float32([[-0.7], [0.7]]), deterministic=True)
    assert np.allclose(actions, [[11.3], [12.7]], atol=0.35), (model, actions)
