from rondo_rl.models.base import BaseAlgorithm

__all__ = ["BaseAlgorithm"]
