"""Callbacks that act at fixed intervals."""

import math
import os
from pathlib import Path

from rondo_rl.common.callbacks.base import (
    BaseCallback,
    EventCallback,
    MaybeCallback,
    calls_before_multiple,
)
from rondo_rl.errors import InputError


class EveryNTimesteps(EventCallback):
    def __init__(self, n_steps: int, callback: MaybeCallback) -> None:
        super().__init__(callback)
        self.n_steps = n_steps
        self.last_time_trigger = 0

    def _on_training_start(self) -> None:
        if self.num_timesteps < self.last_time_trigger:  # the model counts from 0 again
            self.last_time_trigger = self.num_timesteps

    def _idle_calls(self) -> float:
        steps_left = self.last_time_trigger + self.n_steps - self.num_timesteps
        return max(math.ceil(steps_left / self.locals.live.num_envs) - 1, 0)

    def _on_step(self) -> bool:
        if self.num_timesteps - self.last_time_trigger < self.n_steps:
            return True
        self.last_time_trigger = self.num_timesteps
        return self._on_event()


class LogEveryNTimesteps(EveryNTimesteps):
    """Writes the newest metrics to the model's logger."""

    def __init__(self, n_steps: int) -> None:
        super().__init__(n_steps, None)

    def _on_event(self) -> bool:
        self.model.dump_logs()
        return True


class CheckpointCallback(BaseCallback):
    """Saves the model every `save_freq` calls, as NAME_PREFIX_STEPS_steps."""

    def __init__(
        self,
        save_freq: int,
        save_path: str | os.PathLike[str],
        name_prefix: str = "rl_model",
        save_replay_buffer: bool = False,
        save_vecnormalize: bool = False,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        if save_freq < 1:
            raise InputError(f"save_freq must be at least 1, and is {save_freq}")
        self.save_freq, self.save_path, self.name_prefix = save_freq, save_path, name_prefix
        self.save_replay_buffer, self.save_vecnormalize = save_replay_buffer, save_vecnormalize

    def _init_callback(self) -> None:
        if self.save_replay_buffer and not hasattr(self.model, "learn"):
            raise InputError("save_replay_buffer: the run's own checkpoint holds the replay")
        if self.save_vecnormalize and not hasattr(self.model, "learn"):
            raise InputError("save_vecnormalize: the saved policy holds the normalization")
        os.makedirs(self.save_path, exist_ok=True)

    def _idle_calls(self) -> float:
        return calls_before_multiple(self.n_calls, self.save_freq)

    def _path(self, kind: str = "") -> Path:
        return Path(self.save_path, f"{self.name_prefix}_{kind}{self.num_timesteps}_steps")

    def _on_step(self) -> bool:
        if self.n_calls % self.save_freq == 0:
            # A dot in the prefix must not pass for the start of a suffix.
            self.model.save(f"{self._path()}{'.zip' if hasattr(self.model, 'learn') else ''}")
            if self.save_replay_buffer and hasattr(self.model, "save_replay_buffer"):
                self.model.save_replay_buffer(f"{self._path('replay_buffer_')}.pkl")
            if self.save_vecnormalize and (vector := self.model.get_vec_normalize_env()):
                vector.save(f"{self._path('vecnormalize_')}.pkl")
            self._say(f"saved the model as {self._path()}", level=2)
        return True
