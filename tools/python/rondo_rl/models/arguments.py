"""A model's arguments and environment, and the settings that they stand for."""

from __future__ import annotations

import inspect
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from rondo_rl.common.logger import CallbackLogger, Logger
from rondo_rl.common.utils import Schedule, get_schedule_fn
from rondo_rl.errors import InputError
from rondo_rl.models import stored_arguments, zoo
from rondo_rl.models.directories import Directory
from rondo_rl.models.networks import Network, boxes_in, is_image
from rondo_rl.models.translation import Translation, refuse, require, text_of, whole
from rondo_rl.run import Run

# Gymnasium takes most of the time to import, so what needs it is imported where it is used.
if TYPE_CHECKING:
    from gymnasium import spaces

    from rondo_rl.common.vec_env import VecEnv
    from rondo_rl.environments import EnvSource
    from rondo_rl.policy import Policy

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


def shards_for(envs: int) -> int:
    """Depends on nothing else, so that a seed gives the same bits on every machine."""
    most = min(max(4, envs // 4), 16)
    return max(shards for shards in range(1, most + 1) if envs % shards == 0)


class ModelArguments:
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
        if name == "seed":
            self._seed = secrets.randbits(31) if value is None else whole(name, value, least=0)
        super().__setattr__(name, zoo.from_text(name, value))

    def _refuse_if_learning(self, name: str) -> None:
        if self._live:
            raise InputError(f"{name} was called while this model is learning")

    @property
    def policy(self) -> Policy:
        raise NotImplementedError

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
        self._refuse_if_learning("set_env")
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
        for key in self.settings:
            if key.startswith("env.") and key != "env.history":
                raise InputError(
                    f"get_env cannot apply settings[{key!r}]; make the environment with that "
                    "argument, and give it as env"
                )
        return self._source.vec_env() if self._source else None

    @property
    def env(self) -> VecEnv | None:
        return self.get_env()

    def get_vec_normalize_env(self) -> Any:
        vector: Any = self._source and self._source.vec_env()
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
