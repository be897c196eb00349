"""A model's arguments as JSON, and back. Reading them makes only numbers, text and two classes."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from rondo_rl.common.noise import NormalActionNoise
from rondo_rl.models.schedules import SampledSchedule

# Other env.* settings may name code, and belong to the environment, which is not saved. These
# shape what the policy sees.
KEPT_SETTING = re.compile(
    r"(algo|net|replay|selfplay|eval)\.\w+|run\.(?!init|device)\w+|env\.(history|pixels|frame_stack)"
)


def encode(name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: encode(key, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode(name, item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if name == "action_noise" and value is not None:
        return encode(name + ".", {"mean": value._mu, "sigma": value._sigma})
    if callable(value):
        return asdict(SampledSchedule.of(name, value))
    return value


def kept_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if KEPT_SETTING.fullmatch(key)}


def decode(stored: Mapping[str, Any]) -> dict[str, Any]:
    arguments = dict(stored)
    for name in ("learning_rate", "clip_range"):
        if isinstance(arguments.get(name), dict):
            arguments[name] = SampledSchedule(**arguments[name])
    if arguments.get("action_noise"):
        arguments["action_noise"] = NormalActionNoise(**arguments["action_noise"])
    arguments["settings"] = kept_settings(arguments["settings"])
    arguments.pop("run_dir", None)
    return arguments
