"""The models, with Stable-Baselines3's arguments and methods."""

from rondo_rl.models.off_policy import DDPG, DQN, SAC, TD3
from rondo_rl.models.on_policy import PPO, MaskablePPO, RecurrentPPO

__all__ = ["DDPG", "DQN", "PPO", "SAC", "TD3", "MaskablePPO", "RecurrentPPO"]
