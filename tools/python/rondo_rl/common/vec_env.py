"""Vectors with Stable-Baselines3's interface, for loops in this process.

Training does not step them: its actors get copies of their environments, and of their wrappers.
"""

import copy
import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from rondo_rl.common.monitor import ResultsWriter, finished_episode
from rondo_rl.envs.frame_stack import Stack
from rondo_rl.envs.layers import layers
from rondo_rl.errors import InputError

Indices = int | Iterable[int] | None
VecEnvStepReturn = tuple[Any, Any, Any, list[dict[str, Any]]]
FIXED = ("observation_space", "action_space", "render_mode", "metadata", "spec", "action_masks")
NORMAL_LIMIT = 10.0  # the learner's, of normalized observations and rewards


def batch(space: Any, observations: Sequence[Any]) -> Any:
    return concatenate(space, observations, create_empty_array(space, len(observations)))


class VecEnv:
    """A step that ends an episode returns the next one's first observation, and has the last one
    in its info, as "terminal_observation"."""

    num_envs: int
    observation_space: Any
    action_space: Any

    def reset(self) -> Any:
        raise NotImplementedError

    def step_async(self, actions: Any) -> None:
        raise NotImplementedError

    def step_wait(self) -> VecEnvStepReturn:
        raise NotImplementedError

    def env_method(
        self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any
    ) -> list[Any]:
        raise NotImplementedError

    def step(self, actions: Any) -> VecEnvStepReturn:
        self.step_async(actions)
        return self.step_wait()

    @property
    def unwrapped(self) -> "VecEnv":
        return self


class DummyVecEnv(VecEnv):
    def __init__(self, env_fns: Sequence[Callable[[], Any]]) -> None:
        if not isinstance(env_fns, Sequence) or not env_fns or not all(map(callable, env_fns)):
            raise InputError("env_fns must be a list of functions that each make an environment")
        self.envs = [make() for make in env_fns]
        first = self.envs[0]
        for env in self.envs:
            if not isinstance(env, gymnasium.Env):
                raise InputError(f"each of env_fns must return a gymnasium.Env, not {env!r}")
            if (env.observation_space, env.action_space) != (
                first.observation_space,
                first.action_space,
            ):
                raise InputError("the environments of a vector must have the same spaces")
        if len({id(env.unwrapped) for env in self.envs}) < len(self.envs):
            raise InputError("env_fns return the same object; let each make a new environment")
        self.num_envs, self.metadata = len(self.envs), first.metadata
        self.observation_space, self.action_space = first.observation_space, first.action_space
        self.render_mode = first.render_mode
        self.reset_infos: list[dict[str, Any]] = [{} for _ in self.envs]
        self.next_resets: list[dict[str, Any]] = [{} for _ in self.envs]
        # Actors call the factory if the environments cannot be pickled, unless they were changed.
        self.factory = env_fns[0] if all(make is env_fns[0] for make in env_fns) else None
        self.is_changed = False
        self.in_training = False
        self.actions: Any = None

    def seed(self, seed: int | None = None) -> list[int]:
        """For the next reset."""
        first = int(np.random.randint(2**31)) if seed is None else seed
        for i, keywords in enumerate(self.next_resets):
            keywords["seed"] = first + i
        return [keywords["seed"] for keywords in self.next_resets]

    def set_options(self, options: Any = None) -> None:
        """For the next reset: a dict, or one for each environment."""
        each = options if isinstance(options, list) else [options] * self.num_envs
        for keywords, given in zip(self.next_resets, each, strict=True):
            keywords["options"] = copy.deepcopy(given)

    def reset(self) -> Any:
        results = [
            env.reset(**given) for env, given in zip(self.envs, self.next_resets, strict=True)
        ]
        self.next_resets = [{} for _ in self.envs]
        self.reset_infos = [info for _, info in results]
        return batch(self.observation_space, [observation for observation, _ in results])

    def step_async(self, actions: Any) -> None:
        self.actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, infos = [], []
        rewards, dones = np.zeros(self.num_envs, np.float32), np.zeros(self.num_envs, bool)
        for i, (env, action) in enumerate(zip(self.envs, self.actions, strict=True)):
            observation, rewards[i], terminated, truncated, info = env.step(action)
            dones[i] = terminated or truncated
            info = copy.deepcopy(info) | {"TimeLimit.truncated": truncated and not terminated}
            if dones[i]:
                info["terminal_observation"] = copy.deepcopy(observation)
                observation, self.reset_infos[i] = env.reset()
            observations.append(observation)
            infos.append(info)
        return batch(self.observation_space, observations), rewards, dones, infos

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def chosen(self, indices: Indices) -> list[Any]:
        if indices is None:
            return self.envs
        return [self.envs[i] for i in (indices if isinstance(indices, Iterable) else [indices])]

    def refuse_in_training(self, name: str) -> None:
        if self.in_training:
            raise InputError(
                f"{name}: training steps copies of the environments in other processes, out of a "
                "callback's reach. Change them between two calls of learn, and report their "
                "values through rondo_figures"
            )

    def has_attr(self, attr_name: str) -> bool:
        return all(env.has_wrapper_attr(attr_name) for env in self.envs)

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        if attr_name not in FIXED:
            self.refuse_in_training(attr_name)
        return [env.get_wrapper_attr(attr_name) for env in self.chosen(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        self.refuse_in_training(attr_name)
        self.is_changed = True
        for env in self.chosen(indices):
            env.set_wrapper_attr(attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any
    ) -> list[Any]:
        methods = self.get_attr(method_name, indices)
        self.is_changed |= method_name != "action_masks"
        return [method(*args, **kwargs) for method in methods]

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        return [
            any(isinstance(layer, wrapper_class) for layer in layers(env))
            for env in self.chosen(indices)
        ]

    def get_images(self) -> list[Any]:
        return [env.render() for env in self.envs]

    def render(self, mode: str | None = None) -> Any:
        """Pictures come as one grid, which the mode "human" shows in a window of OpenCV's."""
        if self.render_mode is None:
            raise InputError("to render, make the environments with a render_mode")
        if mode not in (None, self.render_mode) and (mode, self.render_mode) != (
            "human",
            "rgb_array",
        ):
            raise InputError(f"cannot render as {mode}, since render_mode is {self.render_mode}")
        images = self.get_images()
        if self.render_mode != "rgb_array":
            return None if self.render_mode == "human" else images
        grid = tile_images(images)
        if mode != "human":
            return grid
        import cv2

        cv2.imshow("rondo", grid[:, :, ::-1])
        cv2.waitKey(1)
        return None


def tile_images(images: Sequence[Any]) -> Any:
    rows = math.ceil(math.sqrt(len(images)))
    columns = math.ceil(len(images) / rows)
    cells = [*images, *[np.zeros_like(images[0])] * (rows * columns - len(images))]
    return np.vstack([np.hstack(cells[i : i + columns]) for i in range(0, len(cells), columns)])


class SubprocVecEnv(DummyVecEnv):
    """Training has processes of its own, so this starts none, and needs no guard of __main__."""

    def __init__(
        self, env_fns: Sequence[Callable[[], Any]], start_method: str | None = None
    ) -> None:
        if start_method is not None:
            raise InputError("SubprocVecEnv: start_method cannot be used; Rondo starts the actors")
        super().__init__(env_fns)


class VecEnvWrapper(VecEnv):
    """What it lacks, it takes from the vector under it."""

    def __init__(self, venv: Any, observation_space: Any = None, action_space: Any = None) -> None:
        if not hasattr(venv, "env_method"):
            raise InputError(f"{type(self).__name__} wraps a VecEnv, such as make_vec_env returns")
        self.venv, self.num_envs = venv, venv.num_envs
        self.observation_space = observation_space or venv.observation_space
        self.action_space = action_space or venv.action_space

    def __getattr__(self, name: str) -> Any:
        if name == "venv" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.venv, name)

    def reset(self) -> Any:
        return self.venv.reset()

    def step_async(self, actions: Any) -> None:
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards, dones, infos

    def env_method(
        self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any
    ) -> list[Any]:
        return list(self.venv.env_method(method_name, *args, indices=indices, **kwargs))

    @property
    def unwrapped(self) -> Any:
        return self.venv.unwrapped


class VecNormalize(VecEnvWrapper):
    """Turns on the learner's normalization, and passes raw values through. The statistics are a
    part of the policy, so a saved model needs no second file."""

    def __init__(
        self,
        venv: Any,
        training: bool = True,
        norm_obs: bool = True,
        norm_reward: bool = True,
        clip_obs: float = NORMAL_LIMIT,
        clip_reward: float = NORMAL_LIMIT,
        **others: Any,
    ) -> None:
        super().__init__(venv)
        for name, limit in (("clip_obs", clip_obs), ("clip_reward", clip_reward)):
            if limit != NORMAL_LIMIT:
                raise InputError(f"VecNormalize: {name} must be {NORMAL_LIMIT}, and is {limit}")
        if others:
            raise InputError(
                f"VecNormalize: {', '.join(others)} cannot be set; the learner normalizes every "
                "key, and rewards with the model's gamma"
            )
        self.training, self.norm_obs, self.norm_reward = training, norm_obs, norm_reward
        self.last_observations: Any = None
        self.last_rewards: Any = None

    def reset(self) -> Any:
        self.last_observations = super().reset()
        return self.last_observations

    def step_wait(self) -> VecEnvStepReturn:
        result = super().step_wait()
        self.last_observations, self.last_rewards = result[:2]
        return result

    def get_original_obs(self) -> Any:
        return copy.deepcopy(self.last_observations)

    def get_original_reward(self) -> Any:
        return copy.deepcopy(self.last_rewards)

    def normalize_obs(self, obs: Any) -> Any:
        """Unchanged, since predict takes raw observations."""
        return obs

    unnormalize_obs = normalize_reward = unnormalize_reward = normalize_obs

    def save(self, save_path: str | PathLike[str]) -> None:
        flags = {"norm_obs": bool(self.norm_obs), "norm_reward": bool(self.norm_reward)}
        Path(save_path).write_text(json.dumps(flags))

    @staticmethod
    def load(load_path: str | PathLike[str], venv: Any) -> "VecNormalize":
        try:
            flags = json.loads(Path(load_path).read_bytes())
            norm_obs, norm_reward = bool(flags["norm_obs"]), bool(flags["norm_reward"])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{load_path} is not from rondo_rl's VecNormalize.save, and nothing is unpickled"
            ) from None
        return VecNormalize(venv, norm_obs=norm_obs, norm_reward=norm_reward)


class VecFrameStack(VecEnvWrapper):
    def __init__(self, venv: Any, n_stack: int, channels_order: Any = None) -> None:
        super().__init__(venv)
        self.n_stack, self.channels_order = n_stack, channels_order
        space = venv.observation_space
        self.stacks = [Stack(space, n_stack, channels_order) for _ in range(venv.num_envs)]
        self.observation_space = self.stacks[0].space
        self.batch_space = gymnasium.vector.utils.batch_space(space, venv.num_envs)

    def push(self, observations: Any, begins: Iterable[bool]) -> Any:
        rows = zip(self.stacks, iterate(self.batch_space, observations), begins, strict=True)
        return batch(self.observation_space, [stack.push(row, new) for stack, row, new in rows])

    def reset(self) -> Any:
        return self.push(super().reset(), [True] * self.num_envs)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = super().step_wait()
        for stack, info in zip(self.stacks, infos, strict=True):
            if "terminal_observation" in info:
                info["terminal_observation"] = stack.push(info["terminal_observation"])
        return self.push(observations, dones), rewards, dones, infos


class VecMonitor(VecEnvWrapper):
    def __init__(
        self,
        venv: Any,
        filename: str | PathLike[str] | None = None,
        info_keywords: tuple[str, ...] = (),
    ) -> None:
        super().__init__(venv)
        self.t_start, self.info_keywords = time.time(), tuple(info_keywords)
        self.results_writer = None
        if filename is not None:
            header = {"t_start": self.t_start}
            self.results_writer = ResultsWriter(filename, header, self.info_keywords)
        self.returns, self.lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, int)

    def reset(self) -> Any:
        self.returns[:] = self.lengths[:] = 0
        return super().reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = super().step_wait()
        self.returns += rewards
        self.lengths += 1
        for i in np.flatnonzero(dones):
            total, length = float(self.returns[i]), int(self.lengths[i])
            infos[i]["episode"] = finished_episode(self, total, length, infos[i])
            self.returns[i] = self.lengths[i] = 0
        return observations, rewards, dones, infos


# Stable-Baselines3 has a module for each class, and scripts import from those too.
for module in (
    "base_vec_env",
    "dummy_vec_env",
    "subproc_vec_env",
    "vec_frame_stack",
    "vec_monitor",
    "vec_normalize",
):
    sys.modules[f"{__name__}.{module}"] = sys.modules[__name__]


class VecTransposeImage(VecEnvWrapper):
    """Changes nothing: training and predict take pictures in the environment's own layout."""

    def __init__(self, venv: Any, skip: bool = False) -> None:
        super().__init__(venv)


class VecCheckNan(VecEnvWrapper):
    """Raises at a value that is not finite, as training does."""

    def __init__(self, venv: Any, raise_exception: bool = True, **others: Any) -> None:
        super().__init__(venv)
        if others or not raise_exception:
            names = ", ".join(others) or "raise_exception=False"
            raise InputError(f"VecCheckNan: {names} cannot be used; it always raises")

    def check(self, name: str, value: Any) -> None:
        if isinstance(value, dict | tuple):
            for part in value.values() if isinstance(value, dict) else value:
                self.check(name, part)
        elif not np.isfinite(value).all():
            raise InputError(f"VecCheckNan: the {name} hold a NaN or an infinity")

    def reset(self) -> Any:
        observations = super().reset()
        self.check("observations", observations)
        return observations

    def step_async(self, actions: Any) -> None:
        self.check("actions", actions)
        super().step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        result = super().step_wait()
        self.check("observations", result[0])
        self.check("rewards", result[1])
        return result


class VecVideoRecorder(VecEnvWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise InputError(
            "VecVideoRecorder is not offered; use `rondo record`, or put gymnasium.wrappers."
            "RecordVideo around the environment in which the trained model plays"
        )


def sync_envs_normalization(env: Any, eval_env: Any) -> None:
    """There is nothing to copy, since the statistics are a part of the policy."""
