"""Scores anything that has `predict`, by playing episodes in this process."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol

import gymnasium
import numpy as np

from rondo_rl.common.vec_env import DummyVecEnv
from rondo_rl.errors import InputError


class Predictor(Protocol):
    @property
    def predict(self) -> Callable[..., tuple[Any, Any]]: ...


def as_vec_env(env: Any) -> Any:
    if isinstance(env, gymnasium.Env):
        return DummyVecEnv([lambda: env])
    if not hasattr(env, "env_method"):
        raise InputError(f"env must be a Gymnasium environment or a VecEnv, and is {env!r}")
    return env


def is_monitored(env: Any) -> bool:
    """Whether an episode's last info has its score from under the wrappers.

    Classes are known by name, so that Stable-Baselines3's own count too.
    """
    layer = env
    while layer is not None:
        if type(layer).__name__ == "VecMonitor":
            return True
        layer = vars(layer).get("venv")
    return bool(env.has_attr("get_episode_rewards"))


def joined_masks(masks: list[Any]) -> Any:
    """A row for each environment. A mask may have a part for each part of an action."""
    return np.stack([m.ravel() if isinstance(m, np.ndarray) else np.hstack(m) for m in masks])


def masks_in_infos(env: Any, infos: list[dict[str, Any]], starts: Any) -> Any:
    """The info of a step that ended an episode is of that episode, and not of the next."""
    resets = getattr(env.unwrapped, "reset_infos", infos)
    masks = [(resets if new else infos)[i].get("action_mask") for i, new in enumerate(starts)]
    return None if any(mask is None for mask in masks) else joined_masks(masks)


def masks_allowing_all(model: Any, rows: int) -> dict[str, Any]:
    """The argument without which a policy that was trained with masks does not act."""
    spaces: Any = getattr(getattr(model, "policy", model), "_spaces", None)
    needed = getattr(spaces, "needs_mask", False)
    return {"action_masks": np.ones((rows, spaces.choice_count), bool)} if needed else {}


def evaluate_policy(
    model: Predictor,
    env: Any,
    n_eval_episodes: int = 10,
    deterministic: bool = True,
    render: bool = False,
    callback: Callable[[dict[str, Any], dict[str, Any]], None] | None = None,
    reward_threshold: float | None = None,
    return_episode_rewards: bool = False,
    warn: bool = True,
    use_masking: bool = True,
) -> tuple[Any, Any]:
    """Returns the mean and std of the returns, or else the lists of returns and lengths.

    Each environment of a vector plays a fixed share of the episodes, so short ones are not
    favoured. Under a `Monitor` the scores are the monitor's. The action masks that training uses
    are used here too. `callback` is given the local and global variables after each step of each
    environment. There is nothing for `warn` to silence.
    """
    if n_eval_episodes < 1:
        raise InputError(f"n_eval_episodes must be at least 1, and is {n_eval_episodes}")
    env = as_vec_env(env)
    n_envs = env.num_envs
    monitored = is_monitored(env)
    masked = use_masking and "action_masks" in inspect.signature(model.predict).parameters
    has_mask_method = masked and env.has_attr("action_masks")

    # Callbacks read these by name.
    episode_rewards: list[float] = []
    episode_lengths: list[int] = []
    episode_counts = np.zeros(n_envs, int)
    current_rewards, current_lengths = np.zeros(n_envs), np.zeros(n_envs, int)
    shares = (n_eval_episodes + np.arange(n_envs)) // n_envs
    observations, states, dones = env.reset(), None, np.ones(n_envs, bool)
    infos: list[dict[str, Any]] = [{}] * n_envs

    while len(episode_rewards) < n_eval_episodes:
        options = {"state": states, "episode_start": dones, "deterministic": deterministic}
        if has_mask_method:
            options["action_masks"] = joined_masks(env.env_method("action_masks"))
        elif masked:
            options["action_masks"] = masks_in_infos(env, infos, dones)
        elif not use_masking:
            options |= masks_allowing_all(model, n_envs)
        actions, states = model.predict(observations, **options)
        new_observations, rewards, dones, infos = env.step(actions)
        current_rewards += rewards
        current_lengths += 1
        for i in np.flatnonzero(episode_counts < shares):
            reward, done, info = rewards[i], dones[i], infos[i]  # noqa: F841
            if callback is not None:
                callback(locals(), globals())
            if not done:
                continue
            # A lost life in Atari is `done` too, but no end for the monitor.
            own = {"r": current_rewards[i], "l": current_lengths[i]}
            if episode := info.get("episode") if monitored else own:
                episode_rewards.append(float(episode["r"]))
                episode_lengths.append(int(episode["l"]))
                episode_counts[i] += 1
            current_rewards[i] = current_lengths[i] = 0
        observations = new_observations
        if render:
            env.render()

    mean = float(np.mean(episode_rewards))
    if reward_threshold is not None and not mean > reward_threshold:
        raise AssertionError(f"the mean return, {mean:.2f}, is not above {reward_threshold:.2f}")
    if return_episode_rewards:
        return episode_rewards, episode_lengths
    return mean, float(np.std(episode_rewards))
