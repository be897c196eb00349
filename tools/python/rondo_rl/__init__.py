"""Rondo from Python: Stable-Baselines3's models, and `train` for every preset and setting."""
