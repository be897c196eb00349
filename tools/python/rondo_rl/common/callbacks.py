"""Callbacks with Stable-Baselines3's names and arguments.

The environments step in other processes, a round at a time. So `_on_step` is called for each step
of a round in one burst, once that round is trained. The learner waits meanwhile: the model has the
weights of that round, and a stop takes effect there.
"""

import math
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np

from rondo_rl.errors import InputError

if TYPE_CHECKING:
    from rondo_rl.common.logger import Logger
    from rondo_rl.live import LiveRun

Function = Callable[[Any, Any], Any]
MaybeCallback = Union["BaseCallback", Function, Sequence["MaybeCallback"], None]


class Locals(Mapping[str, Any]):
    """Stands for the variables of a training loop. Asking for one that we lack is an error, also
    with `get` or `in`, so that no callback goes on in the belief that nothing has happened."""

    def __init__(self, live: "LiveRun", model: Any = None, total_timesteps: int = 0) -> None:
        self.live = live
        self.known = {} if model is None else {"self": model, "total_timesteps": total_timesteps}

    def __getitem__(self, name: str) -> Any:
        if name not in self.known:
            raise InputError(
                f"a callback cannot have locals[{name!r}]: the environments and the updates run in"
                " other processes. self.metrics has the episodes' means and the losses, and a"
                " wrapper of the environment sees each step"
            )
        return self.known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.known)

    def __len__(self) -> int:
        return len(self.known)


class BaseCallback(ABC):
    """Subclass it, and return False from `_on_step` to stop training."""

    model: Any
    locals: Locals
    globals: Locals

    def __init__(self, verbose: int = 0) -> None:
        self.verbose = verbose
        self.n_calls = 0
        self.num_timesteps = 0
        self.parent: BaseCallback | None = None

    @property
    def training_env(self) -> Any:
        return self.model.get_env()

    @property
    def logger(self) -> "Logger":
        return self.model.logger

    @property
    def metrics(self) -> Mapping[str, Any]:
        """The run's newest metrics, under the keys of metrics.jsonl."""
        return self.locals.live.metrics

    def init_callback(self, model: Any) -> None:
        self.model = model
        for child in self._children():
            child.init_callback(model)
        self._init_callback()

    def on_training_start(self, locals_: Locals, globals_: Locals) -> None:
        self.locals, self.globals = locals_, globals_
        self.num_timesteps = self.model.num_timesteps
        for child in self._children():
            child.on_training_start(locals_, globals_)
        self._on_training_start()

    def on_rollout_start(self) -> None:
        self._on_rollout_start()

    def on_step(self) -> bool:
        self.n_calls += 1
        self.num_timesteps = self.locals.live.num_timesteps
        return self._on_step()

    def on_rollout_end(self) -> None:
        self._on_rollout_end()

    def on_training_end(self) -> None:
        self._on_training_end()

    @abstractmethod
    def _on_step(self) -> bool:
        return True

    def _init_callback(self) -> None:
        return

    def _on_training_start(self) -> None:
        return

    def _on_rollout_start(self) -> None:
        return

    def _on_rollout_end(self) -> None:
        return

    def _on_training_end(self) -> None:
        return

    def _children(self) -> list["BaseCallback"]:
        return []

    def _idle_calls(self) -> float:
        """How many of the next calls would do nothing. The learner does not wait for those."""
        return 0

    def _skip(self, calls: int) -> None:
        """Takes the place of idle calls."""
        self.n_calls += calls
        self.num_timesteps = self.locals.live.num_timesteps

    def _close(self) -> None:
        """Called once the run's processes have ended, for whatever cause."""
        for child in self._children():
            child._close()

    def _say(self, text: str, level: int = 1) -> None:
        if self.verbose >= level:
            print(text)


def idle_calls(callback: BaseCallback) -> float:
    """A user's subclass may act at any step, whatever its base class does."""
    return callback._idle_calls() if type(callback).__module__.startswith("rondo_rl.") else 0


def calls_before_multiple(n_calls: int, frequency: int) -> float:
    return frequency - 1 - n_calls % frequency if frequency > 0 else math.inf


class CallbackList(BaseCallback):
    def __init__(self, callbacks: Sequence[MaybeCallback]) -> None:
        super().__init__()
        self.callbacks = [as_callback(each) for each in callbacks if each is not None]

    def _children(self) -> list[BaseCallback]:
        return self.callbacks

    def init_callback(self, model: Any) -> None:
        for callback in self.callbacks:
            callback.parent = self.parent
        super().init_callback(model)

    def _on_rollout_start(self) -> None:
        for callback in self.callbacks:
            callback.on_rollout_start()

    def _on_step(self) -> bool:
        # Each is called, even after one has asked for a stop.
        return all([callback.on_step() for callback in self.callbacks])

    def _on_rollout_end(self) -> None:
        for callback in self.callbacks:
            callback.on_rollout_end()

    def _on_training_end(self) -> None:
        for callback in self.callbacks:
            callback.on_training_end()

    def _idle_calls(self) -> float:
        return min(map(idle_calls, self.callbacks), default=math.inf)

    def _skip(self, calls: int) -> None:
        super()._skip(calls)
        for callback in self.callbacks:
            callback._skip(calls)


class ConvertCallback(BaseCallback):
    """Calls `function(locals, globals)` at each step. As for `_on_step`, None stops training."""

    def __init__(self, callback: Function | None, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.callback = callback

    def _on_step(self) -> bool:
        return self.callback is None or bool(self.callback(self.locals, self.globals))


def as_callback(given: MaybeCallback) -> BaseCallback:
    if isinstance(given, BaseCallback):
        return given
    if isinstance(given, list | tuple):
        return CallbackList(given)
    if callable(given) and not isinstance(given, type):
        return ConvertCallback(given)
    raise InputError(
        "callback must be an instance of rondo_rl.common.callbacks.BaseCallback, a function or a"
        f" list of them, and is {given!r}"
    )


class EventCallback(BaseCallback):
    """Calls its child when its `_on_step` calls `_on_event`."""

    def __init__(self, callback: MaybeCallback = None, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.callback = self._as_child(callback)

    def _as_child(self, given: MaybeCallback) -> BaseCallback | None:
        if given is None:
            return None
        child = as_callback(given)
        child.parent = self
        return child

    def _children(self) -> list[BaseCallback]:
        return [] if self.callback is None else [self.callback]

    def _on_event(self) -> bool:
        return self.callback is None or self.callback.on_step()

    def _on_step(self) -> bool:
        return True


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


class CheckpointCallback(BaseCallback):
    """Saves the model every `save_freq` calls, as NAME_PREFIX_STEPS_steps.

    The statistics of normalization are part of every saved policy, so `save_vecnormalize` has
    nothing to add.
    """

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
            self._say(f"saved the model as {self._path()}", level=2)
        return True


class EvalCallback(EventCallback):
    """Plays `n_eval_episodes` on `eval_env` in this process, every `eval_freq` calls."""

    def __init__(
        self,
        eval_env: Any,
        callback_on_new_best: MaybeCallback = None,
        callback_after_eval: MaybeCallback = None,
        n_eval_episodes: int = 5,
        eval_freq: int = 10000,
        log_path: str | os.PathLike[str] | None = None,
        best_model_save_path: str | os.PathLike[str] | None = None,
        deterministic: bool = True,
        render: bool = False,
        verbose: int = 1,
        warn: bool = True,
        use_masking: bool = True,
    ) -> None:
        from rondo_rl.common.evaluation import as_vec_env

        super().__init__(callback_after_eval, verbose)
        self.callback_on_new_best = self._as_child(callback_on_new_best)
        self.eval_env = as_vec_env(eval_env)
        self.n_eval_episodes, self.eval_freq = n_eval_episodes, eval_freq
        self.log_path = None if log_path is None else os.path.join(log_path, "evaluations")
        self.best_model_save_path = best_model_save_path
        self.deterministic, self.render, self.warn = deterministic, render, warn
        self.use_masking = use_masking
        self.best_mean_reward = self.last_mean_reward = -math.inf
        self.evaluations_timesteps: list[int] = []
        self.evaluations_results: list[list[float]] = []
        self.evaluations_length: list[list[int]] = []
        self.evaluations_successes: list[list[bool]] = []
        self._is_success_buffer: list[bool] = []

    def _children(self) -> list[BaseCallback]:
        return [child for child in (self.callback_on_new_best, self.callback) if child is not None]

    def _init_callback(self) -> None:
        if self.log_path is not None:
            Path(self.log_path).parent.mkdir(parents=True, exist_ok=True)
        if self.best_model_save_path is not None:
            os.makedirs(self.best_model_save_path, exist_ok=True)

    def _idle_calls(self) -> float:
        return calls_before_multiple(self.n_calls, self.eval_freq)

    def _log_success_callback(self, locals_: dict[str, Any], globals_: dict[str, Any]) -> None:
        if locals_["done"] and "is_success" in locals_["info"]:
            self._is_success_buffer.append(bool(locals_["info"]["is_success"]))

    def _play(self) -> tuple[list[float], list[int]]:
        from rondo_rl.common.evaluation import evaluate_policy

        self._is_success_buffer = []
        return evaluate_policy(
            self.model,
            self.eval_env,
            n_eval_episodes=self.n_eval_episodes,
            deterministic=self.deterministic,
            render=self.render,
            callback=self._log_success_callback,
            return_episode_rewards=True,
            use_masking=self.use_masking,
        )

    def _record(self, returns: list[float], lengths: list[int]) -> None:
        self.evaluations_timesteps.append(self.num_timesteps)
        self.evaluations_results.append(returns)
        self.evaluations_length.append(lengths)
        arrays: dict[str, Any] = {
            "timesteps": self.evaluations_timesteps,
            "results": self.evaluations_results,
            "ep_lengths": self.evaluations_length,
        }
        self.logger.record("eval/mean_reward", self.last_mean_reward)
        self.logger.record("eval/mean_ep_length", np.mean(lengths))
        if successes := self._is_success_buffer:
            # An episode that does not say has not succeeded.
            self.evaluations_successes.append(successes + [False] * (len(returns) - len(successes)))
            self.logger.record("eval/success_rate", np.mean(self.evaluations_successes[-1]))
        if self.evaluations_successes:
            arrays["successes"] = self.evaluations_successes
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)
        if self.log_path is not None:
            np.savez(self.log_path, **arrays)

    def _on_step(self) -> bool:
        if self.eval_freq <= 0 or self.n_calls % self.eval_freq != 0:
            return True
        returns, lengths = self._play()
        self.last_mean_reward = float(np.mean(returns))
        self._record(returns, lengths)
        is_best = self.last_mean_reward > self.best_mean_reward
        self._say(
            f"evaluation at {self.num_timesteps} steps: return {self.last_mean_reward:.2f}"
            f" +/- {np.std(returns):.2f}, length {np.mean(lengths):.1f}"
            + (", the best so far" if is_best else "")
        )
        if is_best:
            self.best_mean_reward = self.last_mean_reward
            if self.best_model_save_path is not None:
                self.model.save(os.path.join(self.best_model_save_path, "best_model"))
            if self.callback_on_new_best is not None and not self.callback_on_new_best.on_step():
                return False
        return self._on_event()


class AfterEvaluation(BaseCallback):
    """A child of an EvalCallback."""

    def _best_mean_reward(self) -> float:
        best = getattr(self.parent, "best_mean_reward", None)
        if best is None:
            raise InputError(
                f"{type(self).__name__} must be an EvalCallback's callback_on_new_best or"
                " callback_after_eval"
            )
        return best

    def _on_training_start(self) -> None:
        self._best_mean_reward()


class StopTrainingOnRewardThreshold(AfterEvaluation):
    def __init__(self, reward_threshold: float, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.reward_threshold = reward_threshold

    def _on_step(self) -> bool:
        best = self._best_mean_reward()
        if best < self.reward_threshold:
            return True
        self._say(f"stopping: the mean return, {best:.2f}, has reached {self.reward_threshold}")
        return False


class StopTrainingOnNoModelImprovement(AfterEvaluation):
    def __init__(self, max_no_improvement_evals: int, min_evals: int = 0, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.max_no_improvement_evals, self.min_evals = max_no_improvement_evals, min_evals
        self.last_best_mean_reward = -math.inf
        self.no_improvement_evals = 0

    def _on_step(self) -> bool:
        earlier, self.last_best_mean_reward = self.last_best_mean_reward, self._best_mean_reward()
        if self.n_calls <= self.min_evals:
            return True
        improved = self.last_best_mean_reward > earlier
        self.no_improvement_evals = 0 if improved else self.no_improvement_evals + 1
        if self.no_improvement_evals <= self.max_no_improvement_evals:
            return True
        self._say(f"stopping: no new best in the last {self.no_improvement_evals} evaluations")
        return False


class StopTrainingOnMaxEpisodes(BaseCallback):
    """Stops after the round that brings `max_episodes` episodes for each environment."""

    def __init__(self, max_episodes: int, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.max_episodes = max_episodes
        self.n_episodes = 0

    def _on_training_start(self) -> None:
        self._uncounted = self.locals.live.episodes - self.n_episodes

    def _on_step(self) -> bool:
        live = self.locals.live
        self.n_episodes = live.episodes - self._uncounted
        if live.called_steps < live.steps or self.n_episodes < self.max_episodes * live.num_envs:
            return True
        self._say(f"stopping after {self.n_episodes} episodes and {self.num_timesteps} steps")
        return False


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
