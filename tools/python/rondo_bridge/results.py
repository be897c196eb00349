"""Checks what `reset` and `step` return, and gives it the types that the bridge works with."""

import reprlib
from typing import Any

import gymnasium
import numpy as np

from rondo_bridge import Refusal

Step = tuple[Any, float, bool, bool, dict[str, Any]]
IDLE, ACTS, TERMINATED, TRUNCATED = range(4)  # as in actor/env/env.h
NUMBERS = (float, int, np.integer, np.floating, np.bool_)


def shown(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.size != 1:
        return f"an array of the shape {value.shape}"
    return reprlib.repr(value)


def single_number(value: Any, what: str, kind: str = "one number") -> float:
    if isinstance(value, NUMBERS):
        return float(value)
    try:
        item = np.asarray(value).item()
        if not isinstance(item, str | bytes):
            return float(item)
    except (TypeError, ValueError):
        pass
    raise Refusal(f"{what} must be {kind}, not {shown(value)}")


def flag(value: Any, name: str) -> bool:
    if value is None:  # as `a and b` may give
        return False
    return bool(single_number(value, f"step's {name}", "one True or False"))


def info_of(info: Any, call: str) -> dict[str, Any]:
    if isinstance(info, dict):
        return info
    if hasattr(info, "keys"):
        return dict(info)
    if info is None or (isinstance(info, list | tuple | str) and not info):
        return {}
    raise Refusal(f"{call}'s info must be a dict, not {shown(info)}")


def parts(result: Any) -> str:
    return f"{len(result)} values" if isinstance(result, tuple | list) else shown(result)


def of_reset(result: Any) -> tuple[Any, dict[str, Any]]:
    # A Tuple observation of two parts, returned alone, has the length too.
    paired = isinstance(result, tuple | list) and len(result) == 2
    if not paired or not (result[1] is None or hasattr(result[1], "keys")):
        raise Refusal(f"reset must return (observation, info), not {shown(result)}")
    return result[0], info_of(result[1], "reset")


def five_of(result: Any) -> Any:
    if not isinstance(result, (tuple, list)) or len(result) != 5:
        raise Refusal(
            "step must return (observation, reward, terminated, truncated, info), not "
            f"{parts(result)}"
        )
    return result


def of_step(result: Any) -> Step:
    usual = type(result) is tuple and len(result) == 5
    observation, reward, terminated, truncated, info = result if usual else five_of(result)
    return (  # the usual types cost no call
        observation,
        reward if type(reward) is float else single_number(reward, "step's reward"),
        terminated if type(terminated) is bool else flag(terminated, "terminated"),
        truncated if type(truncated) is bool else flag(truncated, "truncated"),
        info if type(info) is dict else info_of(info, "step"),
    )


class Inserted(gymnasium.Wrapper):
    """A wrapper of Rondo's own among the user's, which still reach what lies under it."""

    def __getattr__(self, name: str) -> Any:
        if name == "env" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.env, name)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        return of_reset(self.env.reset(**options))

    def step(self, action: Any) -> Step:
        return of_step(self.env.step(action))
