"""Noise on exploring actions. The actors draw it; these objects say which kind, and how much."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rondo_rl.errors import InputError


class ActionNoise:
    def reset(self) -> None:
        """Gaussian noise has no state to reset."""


class NormalActionNoise(ActionNoise):
    """Gaussian noise, on the scale where the actions' bounds are -1 and 1."""

    def __init__(self, mean: ArrayLike, sigma: ArrayLike, dtype: DTypeLike = np.float32) -> None:
        self._mu, self._sigma, self._dtype = np.asarray(mean), np.asarray(sigma), dtype

    def __call__(self) -> NDArray[np.floating]:
        return np.asarray(np.random.normal(self._mu, self._sigma), self._dtype)

    def __repr__(self) -> str:
        return f"NormalActionNoise(mu={self._mu}, sigma={self._sigma})"


class OrnsteinUhlenbeckActionNoise(ActionNoise):
    """Exists so that importing it works: the actors have no such noise."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise InputError("OrnsteinUhlenbeckActionNoise is not supported; use NormalActionNoise")
