"""Names for annotations."""

from collections.abc import Callable
from typing import Any

GymEnv = Any
GymObs = Any
GymResetReturn = tuple[GymObs, dict[str, Any]]
GymStepReturn = tuple[GymObs, float, bool, bool, dict[str, Any]]
MaybeCallback = Any
Schedule = Callable[[float], float]
