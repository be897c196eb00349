"""What all models do: learn, predict, save and load. Subclasses translate their own arguments.

Each call of `learn` is one `rondo train`. It extends the last run if it can. Otherwise it is a new
run, which takes the last one's networks, optimizer state and replay.
"""

from __future__ import annotations

import hashlib
import inspect
import io
import json
import os
import re
import secrets
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from rondo_rl.common.logger import CallbackLogger, Logger
from rondo_rl.common.utils import Schedule, get_schedule_fn
from rondo_rl.errors import InputError, RondoError
from rondo_rl.models import archive, directories, stored_arguments
from rondo_rl.models.directories import Directory
from rondo_rl.models.networks import Network, boxes_in, is_image
from rondo_rl.models.translation import Translation, refuse, require, text_of, whole
from rondo_rl.run import Run
from rondo_rl.training import train

# Gymnasium takes most of the time to import, so what needs it is imported where it is used.
if TYPE_CHECKING:
    from gymnasium import spaces

    from rondo_rl.common.vec_env import VecEnv
    from rondo_rl.environments import EnvSource
    from rondo_rl.policy import Policy, State

Model = TypeVar("Model", bound="BaseAlgorithm")
Folder = str | os.PathLike[str]

NORMALIZE_KEYS = {
    "norm_obs": "algo.normalize_observations",
    "norm_reward": "algo.normalize_rewards",
}
IN_TORCH = "the networks are in C; model.policy.to_torch() gives the policy as a PyTorch module"
ABSENT = dict.fromkeys(("get_parameters", "actor", "critic", "q_net"), IN_TORCH) | {
    "rollout_buffer": "the learner keeps the rollout; model.run has the episodes and the metrics"
}
NORMALIZATION = (*NORMALIZE_KEYS.values(), "algo.raw_images")


@dataclass
class Call:
    """One `rondo train`, as planned."""

    translation: Translation
    settings: dict[str, Any]
    steps: int  # of the run at its end
    first_step: int  # of the run, where the model's count is 0
    arguments: str  # what a later call must share with it to extend the run
    source: EnvSource
    extends: bool = False
    started: bool = False
    inherited_steps: int = 0  # that went into the replay before this run


def source_of(env: Any) -> EnvSource:
    from rondo_rl.environments import resolve_env

    return resolve_env(env)


def policy_in(directory: Directory) -> Policy:
    from rondo_rl.policy import Policy

    return Policy.load(directory.path / archive.POLICY)


def shards_for(envs: int) -> int:
    """Depends on nothing else, so that a seed gives the same bits on every machine."""
    most = min(max(4, envs // 4), 16)
    return max(shards for shards in range(1, most + 1) if envs % shards == 0)


class BaseAlgorithm:
    """Each argument is an attribute, and one that is changed counts from the next `learn`."""

    NAME: ClassVar[str]
    ALGORITHM: ClassVar[str]
    POLICIES: ClassVar[tuple[str, ...]] = ("MlpPolicy", "CnnPolicy", "MultiInputPolicy")
    LOG_INTERVAL: ClassVar[int]
    ALWAYS_DETERMINISTIC: ClassVar[bool] = False

    learning_rate: Any
    gamma: float
    batch_size: int | None
    n_steps: int
    stats_window_size: int = 100
    tensorboard_log: Folder | None
    policy_kwargs: dict[str, Any] | None
    verbose: int
    seed: int | None
    device: Any
    normalize: bool | Mapping[str, bool] | None
    settings: dict[str, Any]
    run_dir: Folder | None

    def _set_up(self, given: Mapping[str, Any]) -> None:
        """`given` has the constructor's arguments."""
        for name in self._defaults():
            setattr(self, name, given[name])
        self.policy_class: str = given["policy"]
        reason = f"{self.NAME} takes {', '.join(self.POLICIES)}, shaped by policy_kwargs"
        require("policy", self.policy_class, self.POLICIES, reason)
        self.settings = dict(self.settings or {})
        self.logger: Logger = CallbackLogger()
        #: The run of the latest `learn`.
        self.run: Run | None = None
        self._n_envs: int | None = given["n_envs"]
        self._source: EnvSource | None = None
        self._steps = self._runs = 0
        self._learned: Directory | None = None  # with a policy and a checkpoint
        self._replay: Directory | None = None
        self._replay_steps = 0  # that have gone into it
        self._normalization: dict[str, str] = {}  # of what has been learned
        self._last: Call | None = None
        self._live: Any = None
        self._setting_up = False
        self._policy: Policy | None = None
        self.set_random_seed(self.seed)
        if given["env"] is not None:
            self.set_env(given["env"])
        elif given["_init_setup_model"]:
            raise InputError(f"{self.NAME} needs an env; only a loaded model does without")

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        """Of the arguments that are attributes."""
        own = next(base for base in cls.__mro__ if "NAME" in vars(base))
        parameters = inspect.signature(own).parameters
        apart = ("policy", "env", "n_envs", "_init_setup_model")
        return {name: row.default for name, row in parameters.items() if name not in apart}

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            advice = f": {ABSENT[name]}" if name in ABSENT else ""
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}{advice}")

    def __setattr__(self, name: str, value: Any) -> None:
        if vars(self).get("_live") and name[0] != "_" and name in self._defaults():
            raise InputError(f"{name} cannot change during learn; change it between two calls")
        super().__setattr__(name, value)

    @property
    def lr_schedule(self) -> Schedule:
        return get_schedule_fn(self.learning_rate)

    @lr_schedule.setter
    def lr_schedule(self, schedule: Schedule) -> None:
        self.learning_rate = schedule

    def _is_given(self, argument: str | None) -> bool:
        defaults = self._defaults()
        if argument in defaults:
            return bool(getattr(self, argument) != defaults[argument])
        if argument == "n_envs":
            return self._n_envs is not None
        return argument in (self.policy_kwargs or {})

    # The environment ------------------------------------------------------------------------------

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Training goes on with new episodes there."""
        require("force_reset", force_reset, (True,), "episodes begin anew in another environment")
        source = source_of(env)
        known = self._source or self._policy
        for name in ("observation_space", "action_space"):
            if known and (old := getattr(known, name)) != (new := getattr(source, name)):
                raise InputError(f"the model's {name} is {old}, and this environment's is {new}")
        before = self._source
        self._source = source
        try:
            self._translate(0, 1)  # refuses now what it can
        except InputError:
            self._source = before
            raise

    def get_env(self) -> VecEnv | None:
        """A vector to play in here. Training steps copies of its own, in other processes."""
        return self._source.vec_env() if self._source else None

    @property
    def env(self) -> VecEnv | None:
        return self.get_env()

    def get_vec_normalize_env(self) -> Any:
        vector: Any = self.get_env()
        while vector is not None and type(vector).__name__ != "VecNormalize":
            vector = getattr(vector, "venv", None)
        return vector

    @property
    def n_envs(self) -> int:
        own = self._source.num_envs if self._source else None
        if own and self._n_envs not in (None, own):
            refuse("n_envs", self._n_envs, f"the environment is a vector of {own}")
        return own or (1 if self._n_envs is None else whole("n_envs", self._n_envs))

    @property
    def observation_space(self) -> spaces.Space[Any]:
        space: spaces.Space[Any] = (self._source or self.policy).observation_space
        return space

    @property
    def action_space(self) -> spaces.Space[Any]:
        space: spaces.Space[Any] = (self._source or self.policy).action_space
        return space

    def _need_source(self) -> EnvSource:
        if self._source is None:
            raise InputError("this model has no environment: give load an env, or call set_env")
        return self._source

    # From arguments to settings -------------------------------------------------------------------

    def _translate_own(self, out: Translation, network: Network) -> None:
        raise NotImplementedError

    def _translate_normalization(self, out: Translation) -> None:
        """Numbers are standardized, so that their scale does not matter. Images are not."""
        observations, rewards, raw_images = NORMALIZATION
        images = [is_image(box) for box in boxes_in(self.observation_space)]
        standardize = not all(images) and "env.pixels" not in self.settings
        out.set(observations, standardize)
        out.set(rewards, False)
        if standardize and any(images):
            out.set(raw_images, True)
        out.settings |= self._normalization | self._need_source().settings
        wanted = self.normalize
        if isinstance(wanted, bool):
            wanted = {} if wanted else dict.fromkeys(NORMALIZE_KEYS, False)
        if wanted is not None:
            if not isinstance(wanted, Mapping) or set(wanted) - set(NORMALIZE_KEYS):
                refuse("normalize", wanted, "it is a flag, or a dict of norm_obs and norm_reward")
            for name, key in NORMALIZE_KEYS.items():
                out.set(key, wanted.get(name, True), "normalize")

    def _translate(self, done: int, steps: int) -> Translation:
        out = Translation(done, steps, self.settings)
        for key in ("algo.name", "env.name", "run.steps", "run.seed"):
            if key in self.settings:
                refuse(f"settings[{key!r}]", self.settings[key], "an argument of the model sets it")
        require("stats_window_size", self.stats_window_size, (100,), "means cover 100 episodes")
        out.set("algo.name", self.ALGORITHM)
        out.set("run.device", self.device, "device")
        envs = self.n_envs
        shards = out.count("run.shards", shards_for(envs))
        width = out.count("run.envs", max(envs // shards, 1))
        out.set("run.shards", max(envs // width, 1), "n_envs")
        out.set("run.envs", max(envs // int(out.settings["run.shards"]), 1), "n_envs")
        if not any(key.startswith("eval.") for key in self.settings):
            out.set("eval.episodes", 0)
        self._translate_normalization(out)
        out.envs = 1
        for key in ("run.shards", "run.envs"):
            out.envs *= out.count(key, out.settings[key])
        out.copy(self, gamma="algo.gamma")
        network = Network(out, self.policy_class, self.policy_kwargs, self.observation_space)
        self._translate_own(out, network)
        network.finish()
        out.set_schedule("algo.lr", self.learning_rate, "learning_rate")
        for key, value in self.settings.items():
            argument = out.origins.pop(key, None)
            if self._is_given(argument) and text_of(value) != out.settings[key]:
                raise InputError(f"{argument} and settings[{key!r}] disagree; leave one out")
        out.settings |= self.settings
        return out

    def _arguments(self) -> dict[str, Any]:
        arguments = {name: getattr(self, name) for name in self._defaults()}
        arguments |= {"n_envs": self._n_envs, "device": str(self.device)}
        encoded: dict[str, Any] = stored_arguments.encode("", arguments)
        return encoded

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
        self._seed = secrets.randbits(31) if seed is None else whole("seed", seed, least=0)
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
        if self._live:
            raise InputError("learn was called while this model is learning")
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
        self._steps, self._last = whole("num_timesteps", steps, least=0), None

    @property
    def ep_info_buffer(self) -> list[dict[str, float]]:
        """The return `r` and the length `l` of the last 100 training episodes."""
        run = Run(self._live.path) if self._live else self.run
        episodes = run.episodes if run else {}
        returns, lengths = (episodes.get(key, [])[-100:] for key in ("return", "length"))
        return [{"r": float(r), "l": int(n)} for r, n in zip(returns, lengths, strict=True)]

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

    # Saving ---------------------------------------------------------------------------------------

    def save(self, path: archive.Place, exclude: Any = None, include: Any = None) -> None:
        """Writes one zip, with all that is needed to act and to go on learning but the replay."""
        for name, value in (("exclude", exclude), ("include", include)):
            if value:
                refuse(name, value, "a saved model has fixed contents")
        normalization = self._normalization
        if self._live:
            files = archive.files_of(self._live.checkpoint(), policy=True, replay=False)
            normalization = self._normalization_in(Run(self._live.path))
        elif self._learned:
            files = archive.files_of(self._learned.path, policy=True, replay=False)
        else:
            scratch = directories.temporary()
            files = {archive.POLICY: scratch.path / archive.POLICY}
            files[archive.POLICY].write_bytes(self.policy.to_bytes())
        arguments = self._arguments() | {"run_dir": None}
        arguments["settings"] = stored_arguments.kept_settings(arguments["settings"] or {})
        header = {
            "kind": "model",
            "class": self.NAME,
            "policy": self.policy_class,
            "arguments": arguments,
            "num_timesteps": self.num_timesteps,
            "seed": self._seed,
            "runs": self._runs + bool(self._live),
            "normalization": normalization,
        }
        archive.write(path, ".zip", header, files)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is what `save` and `load` give: it has no environment or replay."""
        if self._setting_up:
            raise InputError("the environment holds this model, which has no weights yet")
        self.save(file := io.BytesIO())
        return type(self).load, (file, None, str(self.device))

    def _restore(self, header: Mapping[str, Any], directory: Directory) -> None:
        self._normalization = {
            key: str(value)
            for key, value in header["normalization"].items()
            if key in NORMALIZATION
        }
        self._learned = directory if archive.newest_state(directory.path) else None
        self._last = None
        self._use(policy_in(directory))

    @classmethod
    def _read(cls, path: archive.Place) -> tuple[dict[str, Any], Directory]:
        directory = directories.temporary()
        header = archive.read(path, ".zip", "model", directory.path)
        if header.get("class") != cls.NAME:
            raise InputError(f"{path} holds a model of {header.get('class')}, not of {cls.NAME}")
        return header, directory

    @classmethod
    def load(
        cls: type[Model],
        path: archive.Place,
        env: Any = None,
        device: Any = "auto",
        custom_objects: Mapping[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **kwargs: Any,
    ) -> Model:
        """`custom_objects` and `kwargs` replace saved arguments. Nothing in the file is run."""
        require("print_system_info", print_system_info, (False,), "the file records no system")
        require("force_reset", force_reset, (True,), "a loaded model begins new episodes")
        header, directory = cls._read(path)
        changes = {**(custom_objects or {}), **kwargs, "device": device}
        if "lr_schedule" in changes:
            changes.setdefault("learning_rate", changes.pop("lr_schedule"))
        spaces_given = {n: changes.pop(n, None) for n in ("observation_space", "action_space")}
        for name in changes.keys() - {*cls._defaults(), "n_envs"}:
            refuse(name, changes[name], f"{cls.NAME} has no such argument")
        source = None if env is None else source_of(env)
        try:
            arguments = stored_arguments.decode(header["arguments"])
            if source and source.num_envs:
                arguments["n_envs"] = None
            changes["settings"] = arguments["settings"] | dict(changes.get("settings") or {})
            arguments |= changes | {"_init_setup_model": False}
            model = cls(header["policy"], None, **arguments)  # type: ignore[call-arg]
            model._steps = whole("num_timesteps", header["num_timesteps"], least=0)
            model._runs = whole("runs", header["runs"], least=0)
            model._restore(header, directory)
            if not model._learned and "seed" not in changes:  # it gives the first weights
                model._seed = whole("seed", header["seed"], least=0)
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"cannot load {path}: its JSON is damaged ({error!r})") from error
        for name, space in spaces_given.items():
            require(name, space, (None, getattr(model, name)), "the policy has another")
        if source:
            model.set_env(source)
        return model

    def set_parameters(
        self, load_path_or_dict: archive.Place, exact_match: bool = True, device: Any = "auto"
    ) -> None:
        """Takes the networks and the optimizer state of a saved model."""
        if isinstance(load_path_or_dict, Mapping):
            raise InputError("set_parameters takes a saved model, and no dict of tensors")
        require("exact_match", exact_match, (True,), "all networks are replaced together")
        require("device", str(device), ("auto", str(self.device)), "the model has its own device")
        header, directory = self._read(load_path_or_dict)
        policy = policy_in(directory)
        for name in ("observation_space", "action_space"):
            if getattr(policy, name) != getattr(self, name):
                raise InputError(f"the saved {name} is {getattr(policy, name)}, unlike the model's")
        self._restore(header, directory)
