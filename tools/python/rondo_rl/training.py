"""`train`: `rondo train` as a function, with callbacks."""

import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rondo_rl.common.callbacks import (
    BaseCallback,
    Locals,
    MaybeCallback,
    ProgressBarCallback,
    as_callback,
)
from rondo_rl.common.logger import Logger, configure
from rondo_rl.errors import InputError
from rondo_rl.live import LiveRun, Tail
from rondo_rl.run import Run
from rondo_rl.words import option_words, setting_words

USUAL_SHARDS = 4


class RunModel:
    """What the callbacks of a plain `train` see as `self.model`."""

    def __init__(self, source: Any, has_callbacks: bool) -> None:
        self._source, self._has_callbacks = source, has_callbacks
        self.logger = Logger()

    def _attach(self, live: LiveRun | None) -> None:
        if live is None:
            return
        self._live = live
        if self._has_callbacks:
            self.logger = configure(live.path, ["csv"])

    @property
    def num_timesteps(self) -> int:
        return self._live.num_timesteps

    @property
    def n_envs(self) -> int:
        return self._live.num_envs

    def dump_logs(self) -> None:
        self.logger.record_metrics(self._live.metrics | {"steps": self.num_timesteps})
        self.logger.dump(self.num_timesteps)

    def get_env(self) -> Any:
        if self._source is None:
            raise InputError("there is no training_env, since train was given no env")
        return self._source.vec_env()

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        policy = self._live.policy()
        return policy.predict(observation, state, episode_start, deterministic, action_masks)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the policy as PATH.safetensors, for `Policy.load`, `run.init` or a command."""
        file = Path(os.fspath(path).removesuffix(".safetensors") + ".safetensors")
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name(f".{file.name}.{os.getpid()}")
        partial.write_bytes(self._live.policy_bytes())
        partial.replace(file)


def add_setting(settings: dict[str, object], key: str, value: object, argument: str) -> None:
    if value is not None and settings.setdefault(key, value) != value:
        raise InputError(f"{argument} and the setting {key} disagree; give one of them")


def fit_vector(settings: dict[str, Any], count: int) -> None:
    """A vector's size is the run's number of environments."""
    given = {key: settings[key] for key in ("run.shards", "run.envs") if key in settings}
    if not all(str(value).isdecimal() and int(value) > 0 for value in given.values()):
        raise InputError(f"with a vector of environments, {' and '.join(given)} must be a count")
    if "run.envs" in given:
        settings.setdefault("run.shards", count // int(given["run.envs"]))
    shards = int(settings.setdefault("run.shards", math.gcd(count, USUAL_SHARDS)))
    if shards == 0 or shards * int(settings.setdefault("run.envs", count // shards)) != count:
        raise InputError(f"env is a vector of {count}, which does not fit {given}")


@contextmanager
def training_words(
    preset: str | os.PathLike[str] | None,
    env: Any,
    settings: Mapping[str, object] | None,
    steps: float | None,
    seed: int | None,
    options: Mapping[str, object],
) -> Iterator[tuple[list[str], Any]]:
    """The words of a command that trains, which hold while the block lasts, and `env` resolved."""
    chosen = dict(settings or {})
    add_setting(chosen, "run.steps", steps, "steps")
    add_setting(chosen, "run.seed", seed, "seed")
    with ExitStack() as stack:
        words, source = option_words({"python": sys.executable, **options}), None
        if env is not None:
            from rondo_rl.environments import resolve_env

            source = resolve_env(env)
            implied = source.settings
            add_setting(chosen, "env.name", implied["env.name"], "env")
            chosen = {**implied, **chosen}
            if source.num_envs is not None:
                fit_vector(chosen, source.num_envs)
            words += stack.enter_context(source.options())
        words += ["--", *([] if preset is None else [os.fspath(preset)]), *setting_words(chosen)]
        yield words, source


class Driver:
    """Calls the callback for each step, and holds the learner only where that is needed."""

    def __init__(self, live: LiveRun, model: Any, callback: BaseCallback, source: Any) -> None:
        self.live, self.model, self.callback = live, model, callback
        self.round_steps = live.num_envs * live.rollout
        self.metrics = Tail(live.path / "metrics.jsonl")
        self.source = source
        self.episodes = Tail(live.path / "episodes.jsonl")

    def log(self) -> None:
        if self.source and self.source.monitors:
            self.source.log_episodes(self.episodes.new_lines())
        for line in self.metrics.new_lines():
            line["steps"] += self.live.offset
            self.model.logger.record_metrics(line)
            self.model.logger.dump(line["steps"])

    def skip_to(self, steps: int) -> None:
        calls = (steps - self.live.called_steps) // self.live.num_envs
        self.live.called_steps = steps
        self.callback._skip(calls)

    def call_for_round(self) -> bool:
        live, callback = self.live, self.callback
        self.skip_to(live.steps - self.round_steps)
        while live.called_steps < live.steps:
            live.called_steps += live.num_envs
            if not callback.on_step():
                live.called_steps = live.steps
                return False
        callback.on_rollout_end()
        return True

    def train(self, stop_at: int | None) -> None:
        live, callback = self.live, self.callback
        end = live.total_steps if stop_at is None else min(stop_at, live.total_steps)
        if self.source:
            self.source.watch_callbacks()
        callback.init_callback(self.model)
        callback.on_training_start(Locals(live, self.model, end + live.offset), Locals(live))
        going = True
        while going and live.steps < end:
            callback.on_rollout_start()
            if self.source:
                self.source.refuse_changes()
            due = live.steps + (callback._idle_calls() + 1) * live.num_envs
            for _ in live.train_until(int(min(due, end))):
                self.skip_to(live.steps)
                self.log()
            going = self.call_for_round()
            self.log()
        callback.on_training_end()
        live.stop()


def train(
    preset: str | os.PathLike[str] | None = None,
    env: Any = None,
    *,
    settings: Mapping[str, object] | None = None,
    steps: float | None = None,
    seed: int | None = None,
    run_dir: str | os.PathLike[str] | None = None,
    actors: int | None = None,
    listen: str | None = None,
    keys: str | os.PathLike[str] | None = None,
    insecure: bool = False,
    page: str | int | None = None,
    allow_env: str | Sequence[str] | None = None,
    allow_changed_env: bool = False,
    callback: MaybeCallback = None,
    progress_bar: bool = False,
    verbose: int = 0,
    stop_at: int | None = None,
    model: Any = None,
    first_step: int = 0,
) -> Run:
    """Trains as `rondo train PRESET` does, and returns the run.

    `env` replaces the preset's environment: an id, an instance, a factory or a vector. `settings`
    are those of `rondo settings`, as in `{"algo.lr": 3e-4}`; `steps` and `seed` are short for
    `run.steps` and `run.seed`. The arguments from `run_dir` to `allow_changed_env` are the
    command's options, so a `run_dir` that holds a run resumes it. `verbose` prints the learner's
    lines, and opens the live page. `stop_at` stops with a checkpoint at the first round that
    reaches so many steps; 0 only sets the run up. `model` is what callbacks see as `self.model`,
    and `first_step` is the run's step at which their `num_timesteps` is 0.

    Ctrl-C or an exception in a callback saves a checkpoint, ends the processes, and is raised.
    """
    callbacks = as_callback([callback, ProgressBarCallback() if progress_bar else None])
    if stop_at is not None and stop_at < 0:
        raise InputError(f"stop_at must be at least 0, and is {stop_at}")
    options = {
        "run_dir": run_dir,
        "actors": actors,
        "listen": listen,
        "keys": keys,
        "insecure": insecure,
        "page": "off" if page is None and not verbose else page,
        "allow_env": allow_env,
        "allow_changed_env": allow_changed_env,
    }
    with ExitStack() as stack:
        words, source = stack.enter_context(
            training_words(preset, env, settings, steps, seed, options)
        )
        seen = RunModel(source, callback is not None) if model is None else model

        # In the reverse of the order in which they are undone.
        stack.callback(callbacks._close)
        attachment = stack.enter_context(ExitStack())
        live = LiveRun(words, verbose, -first_step)
        stack.callback(live.close)
        live.start()
        attachment.callback(seen._attach, None)
        seen._attach(live)
        driver = Driver(live, seen, callbacks, source)
        attachment.callback(driver.log)  # the last lines, however the run ends
        try:
            driver.train(stop_at)
        except KeyboardInterrupt:
            if model is None:
                print(f"stopping; run_dir={str(live.path)!r} resumes the run", file=sys.stderr)
            raise
    return Run(live.path, source)
