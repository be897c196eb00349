"""How a model learns and acts.

Each call of `learn` is one `rondo train`. It extends the last run if it can. Otherwise it is a new
run, which takes the last one's networks, optimizer state and replay.
"""

from __future__ import annotations

import hashlib
import json
import re
import shlex
import sys
from typing import TYPE_CHECKING, Any

from rondo_rl.common.logger import CallbackLogger, Logger
from rondo_rl.errors import InputError, RondoError
from rondo_rl.models import archive, directories
from rondo_rl.models.arguments import NORMALIZATION, Call, ModelArguments
from rondo_rl.models.directories import Directory
from rondo_rl.models.translation import refuse, text_of, whole
from rondo_rl.run import Run
from rondo_rl.training import train

# Gymnasium takes most of the time to import, so what needs it is imported where it is used.
if TYPE_CHECKING:
    from rondo_rl.policy import Policy, State


def policy_in(directory: Directory) -> Policy:
    from rondo_rl.policy import Policy

    return Policy.load(directory.path / archive.POLICY)


class LearningModel(ModelArguments):
    def _may_extend(self, last: Call, new: Call) -> bool:
        same = last.arguments == new.arguments and last.source is new.source
        return same and not new.translation.moves and self._steps == new.translation.done

    def _plan(self, steps: int, reset: bool, log_interval: int | None) -> Call:
        done = 0 if reset else self._steps
        translation = self._translate(done, steps)
        source = self._need_source()
        env = {key: value for key, value in translation.settings.items() if key.startswith("env.")}
        shared = self._arguments() | {"verbose": 0, "seed": self._seed} | env
        arguments = json.dumps(shared, default=str)
        call = Call(translation, translation.settings, steps, -done, arguments, source)
        last = self._last
        if last and not reset and self._may_extend(last, call):
            call.settings, call.first_step = dict(last.settings), last.first_step
            call.steps, call.extends = last.first_step + done + steps, True
            call.inherited_steps = last.inherited_steps
            call.translation.round_steps = last.translation.round_steps
        else:
            call.settings["run.seed"] = self._seed_for(self._runs)
            if done:
                call.settings["run.steps_before"] = done
            if self._learned:
                for key in ("run.init", "net.deviation"):  # they gave the first weights
                    call.settings.pop(key, None)
                call.settings["run.init_checkpoint"] = str(self._learned.path)
            if self._replay:
                call.settings["run.init_replay"] = str(self._replay.path)
                call.inherited_steps = self._replay_steps
        translation.origins |= {
            "run.steps": "total_timesteps",
            "run.seed": "seed",
            "run.init_checkpoint": "what the model has learned",
            "run.init_replay": "the replay buffer",
        }
        if log_interval is not None and "run.log_rounds" not in self.settings:
            call.settings["run.log_rounds"] = whole("log_interval", log_interval)
        return call

    def command(self, total_timesteps: int, reset_num_timesteps: bool = True) -> str:
        """The `rondo train` command that gives the bits that this `learn` would give now."""
        from rondo_bridge.pickled import NAME as PICKLED

        steps = whole("total_timesteps", total_timesteps)
        call = self._plan(steps, reset_num_timesteps, self.LOG_INTERVAL)
        settings = call.settings | {"run.steps": call.steps}
        if settings["env.name"] == PICKLED:
            raise InputError(
                "no command can name this environment, a Python object; move it into a module, and "
                "give the model its name, as in 'gym:my_module:make_env'"
            )
        words = [f"{key}={text_of(value)}" for key, value in settings.items()]
        return shlex.join(["rondo", "train", *words, "--python", sys.executable])

    def set_random_seed(self, seed: int | None = None) -> None:
        """For the next `learn`, and for the draws of `predict`. None takes a fresh seed."""
        self.seed = seed
        if self._policy:
            self._policy.seed(self._seed)

    def _seed_for(self, runs: int) -> int:
        """A later run must not play the first one's episodes again."""
        digest = hashlib.sha256(f"{self._seed} {runs}".encode()).digest()
        return int.from_bytes(digest[:4], "little") if runs else self._seed

    # Learning -------------------------------------------------------------------------------------

    def _train(self, call: Call, directory: Directory, **options: Any) -> Run:
        while True:
            settings = dict(call.settings)
            seed = settings.pop("run.seed")
            try:
                return train(
                    env=call.source,
                    settings=settings,
                    steps=call.steps,
                    seed=seed,
                    run_dir=directory.path,
                    first_step=call.first_step,
                    **options,
                )
            except RondoError as error:
                # A setting that nobody asked for may be left without effect by one that was.
                idle = re.search(r"(\S+) has no effect", str(error))
                key = idle[1] if idle and isinstance(error, InputError) else ""
                origin = call.translation.origins.get(key)
                if key not in settings or key in self.settings or self._is_given(origin):
                    error.args = (call.translation.reword(str(error)), *error.args[1:])
                    raise
                del call.settings[key]

    def _directory_for(self, call: Call, name: str) -> Directory:
        if call.extends and self._learned:
            return self._learned
        if self.run_dir is not None and self.tensorboard_log is not None:
            refuse("tensorboard_log", self.tensorboard_log, "TensorBoard's files are in run_dir")
        if self.run_dir is not None:
            return directories.named(self.run_dir)
        if self.tensorboard_log is not None:
            return directories.for_tensorboard(self.tensorboard_log, name)
        return directories.temporary()

    def _take_results(self, call: Call, directory: Directory) -> None:
        """Takes what the run has learned, however it ended."""
        path = directory.path
        if not (path / archive.POLICY).exists() or not archive.newest_state(path):
            return
        self._use(policy_in(directory))
        self._steps = self.policy.steps - call.first_step
        self._replay_steps = call.inherited_steps + self.policy.steps
        self._runs += not call.extends
        self._learned = directory
        self.run = Run(path, call.source)
        vars(self.run)["_directory"] = directory  # so that the files last as long as either
        self._replay = directory if "replay.capacity" in self.run.config else None
        self._normalization = self._normalization_in(self.run)
        self._last = None if (path / "diverged.txt").exists() else call

    @staticmethod
    def _normalization_in(run: Run) -> dict[str, str]:
        return {key: run.config[key] for key in NORMALIZATION}

    def _learn(
        self,
        total_timesteps: int,
        callback: Any,
        log_interval: int | None,
        tb_log_name: str,
        reset_num_timesteps: bool,
        progress_bar: bool,
    ) -> None:
        self._refuse_if_learning("learn")
        steps = whole("total_timesteps", total_timesteps, least=0)
        if steps == 0:
            self._steps *= not reset_num_timesteps
            self._last = None
            return
        self._has_callbacks = callback is not None
        options = {"callback": callback, "progress_bar": progress_bar, "verbose": self.verbose}
        while True:
            call = self._call = self._plan(steps, reset_num_timesteps, log_interval)
            directory = self._directory_for(call, tb_log_name)
            self._total_timesteps = call.translation.done + steps
            try:
                self._train(call, directory, model=self, **options)
                return
            except InputError:
                if call.started or not call.extends:
                    raise
                self._last = None  # the run cannot go on, as when its environment has been changed
            finally:
                if call.started:
                    self._take_results(call, directory)

    def _attach(self, live: Any) -> None:
        """`train` lends its handle on the learner while callbacks may run, and then gives None."""
        steps, self._live = self.num_timesteps, live
        self._call.started = True
        if not isinstance(self.logger, CallbackLogger) or not self._has_callbacks:
            return
        if live:
            wanted = {"csv": True, "stdout": self.verbose, "tensorboard": self.tensorboard_log}
            self.logger.open(live.path / "callbacks", [name for name in wanted if wanted[name]])
        else:
            self.logger.finish(steps)

    @property
    def num_timesteps(self) -> int:
        return int(self._live.num_timesteps) if self._live else self._steps

    @num_timesteps.setter
    def num_timesteps(self, steps: int) -> None:
        self._refuse_if_learning("num_timesteps' setter")
        self._steps, self._last = whole("num_timesteps", steps, least=0), None

    @property
    def ep_info_buffer(self) -> list[dict[str, float]]:
        """The return `r` and the length `l` of the last 100 training episodes."""
        run = Run(self._live.path) if self._live else self.run
        episodes = run.episodes if run else {}
        returns, lengths = (episodes.get(key, [])[-100:] for key in ("return", "length"))
        return [{"r": float(r), "l": int(n)} for r, n in zip(returns, lengths, strict=True)]

    def dump_logs(self) -> None:
        """From a callback, writes the newest metrics and what has been recorded."""
        if self._live:
            Logger.record_metrics(self.logger, self._live.metrics | {"steps": self.num_timesteps})
        self.logger.dump(self.num_timesteps)

    def set_logger(self, logger: Logger) -> None:
        self.logger = logger

    # Acting ---------------------------------------------------------------------------------------

    def _use(self, policy: Policy) -> Policy:
        policy.seed(self._seed + policy.steps)
        self._policy = policy
        return policy

    @property
    def policy(self) -> Policy:
        """The latest weights. Before any `learn`, those that it will start from."""
        if self._live and (policy := self._live.policy()) is not self._policy:
            return self._use(policy)
        if self._policy is None:
            directory = directories.temporary()
            self._setting_up = True
            try:
                self._train(self._plan(1, True, None), directory, stop_at=0)
            finally:
                self._setting_up = False
            return self._use(policy_in(directory))
        return self._policy

    def predict(
        self,
        observation: Any,
        state: State | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, State | None]:
        """The environment's action for its observation, or a batch for a batch, and the state."""
        deterministic = deterministic or self.ALWAYS_DETERMINISTIC
        return self.policy.predict(observation, state, episode_start, deterministic, action_masks)
