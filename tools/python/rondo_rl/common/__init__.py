"""Stable-Baselines3's helpers, at the paths that it has them."""
