"""Evaluation during training, and the rules for stopping."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from rondo_rl.common.callbacks.base import (
    BaseCallback,
    EventCallback,
    MaybeCallback,
    calls_before_multiple,
)
from rondo_rl.errors import InputError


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
