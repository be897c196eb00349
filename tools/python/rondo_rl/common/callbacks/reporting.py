"""Callbacks that show a run's progress."""

import math
import os
import warnings
from pathlib import Path
from typing import Any

from rondo_rl.common.callbacks.base import (
    BaseCallback,
    calls_before_multiple,
)
from rondo_rl.errors import InputError


class Observer(BaseCallback):
    """Follows the learner's reports, and never makes it wait."""

    def _idle_calls(self) -> float:
        return math.inf

    def _skip(self, calls: int) -> None:
        super()._skip(calls)
        if calls:
            self._on_step()


class ProgressBarCallback(Observer):
    """A bar for a terminal or a notebook, with the recent return."""

    def __init__(self) -> None:
        super().__init__()
        self.pbar: Any = None

    def _on_training_start(self) -> None:
        with warnings.catch_warnings():  # without ipywidgets a notebook gets the text bar
            warnings.filterwarnings("ignore", "IProgress not found")
            from tqdm.auto import tqdm

        live = self.locals.live
        wanted = self.locals["total_timesteps"] - self.num_timesteps
        round_steps = live.num_envs * live.rollout
        self._first = self.num_timesteps
        total = max(math.ceil(wanted / round_steps), 0) * round_steps
        self.pbar = tqdm(total=total, unit="step", unit_scale=True)

    def _on_step(self) -> bool:
        live = self.locals.live
        if live.called_steps == live.steps:
            if (recent := live.metrics["recent_return"]) is not None:
                self.pbar.set_postfix_str(f"return {recent:.4g}", refresh=False)
            self.pbar.update(self.num_timesteps - self._first - self.pbar.n)
        return True

    def _close(self) -> None:
        if self.pbar is not None:
            self.pbar.update(self.num_timesteps - self._first - self.pbar.n)
            self.pbar.close()


class WandbCallback(Observer):
    """Sends a run's settings, metrics and evaluations to the run that `wandb.init` has begun.

    With `model_save_path`, the model is saved there and uploaded at the end, and also every
    `model_save_freq` calls.
    """

    def __init__(
        self,
        verbose: int = 0,
        model_save_path: str | os.PathLike[str] | None = None,
        model_save_freq: int = 0,
        gradient_save_freq: int = 0,
    ) -> None:
        import wandb

        super().__init__(verbose)
        if gradient_save_freq:
            raise InputError("gradient_save_freq: the gradients stay in the learner")
        if model_save_freq and model_save_path is None:
            raise InputError("model_save_freq needs model_save_path")
        if wandb.run is None:
            raise InputError("call wandb.init() before making a WandbCallback")
        self.run = wandb.run
        self.model_save_path, self.model_save_freq = model_save_path, model_save_freq
        self._tails: dict[str, Any] = {}

    def _on_training_start(self) -> None:
        from rondo_rl.live import Tail
        from rondo_rl.run import Run

        live = self.locals.live
        self._tails = {
            "train": Tail(live.path / "metrics.jsonl"),
            "eval": Tail(live.path / "evaluations.jsonl"),
        }
        self.run.config.update(Run(live.path).config, allow_val_change=True)
        for group in self._tails:  # an evaluation arrives later than the steps that it is of
            self.run.define_metric(f"{group}/*", step_metric=f"{group}/steps")

    def _idle_calls(self) -> float:
        return calls_before_multiple(self.n_calls, self.model_save_freq)

    def _send(self) -> None:
        for group, tail in self._tails.items():
            for line in tail.new_lines():
                line["steps"] += self.locals.live.offset
                self.run.log({f"{group}/{k}": v for k, v in line.items() if v is not None})

    def _save(self) -> None:
        if self.model_save_path is not None:
            folder = Path(self.model_save_path).absolute()
            folder.mkdir(parents=True, exist_ok=True)
            self.model.save(folder / "model")
            self.run.save(str(folder / "model.*"), base_path=str(folder))

    def _on_step(self) -> bool:
        if self.locals.live.called_steps == self.locals.live.steps:
            self._send()
        if self.model_save_freq and self.n_calls % self.model_save_freq == 0:
            self._save()
        return True

    def _on_training_end(self) -> None:
        self._save()

    def _close(self) -> None:
        self._send()
