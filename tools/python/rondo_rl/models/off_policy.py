"""The models that learn from a replay: SAC, TD3, DDPG and DQN."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rondo_rl.common.noise import ActionNoise
from rondo_rl.common.utils import LinearSchedule, Schedule
from rondo_rl.models import archive, directories
from rondo_rl.models.arguments import Call, Folder
from rondo_rl.models.base import BaseAlgorithm, Model
from rondo_rl.models.networks import NO_SDE, Network
from rondo_rl.models.translation import Translation, real, refuse, require, whole


def rollouts_in_round(rollout_steps: int, steps: int, round_steps: int) -> int:
    """As many as fit in `round_steps`, or somewhat fewer if the run then ends exactly."""
    most = max(round_steps // rollout_steps, 1)
    rollouts = -(-steps // rollout_steps)
    least = 1 if rollouts < most else max(most // 5, 1)
    return next((count for count in range(most, least - 1, -1) if rollouts % count == 0), most)


@dataclass(frozen=True)
class ReplaySize:
    """How full the learner's replay is, in steps of each environment."""

    steps: int
    buffer_size: int

    def size(self) -> int:
        return min(self.steps, self.buffer_size)


class OffPolicyAlgorithm(BaseAlgorithm):
    LOG_INTERVAL = 4
    # A round trip between the learner and the actors costs more than a step and a small update. So
    # short rollouts are joined into rounds of up to this many steps, with all of their updates.
    ROUND_STEPS: ClassVar[int] = 50

    buffer_size: int
    learning_starts: int
    tau: float
    train_freq: int | tuple[int, str]
    gradient_steps: int
    replay_buffer_class: None
    replay_buffer_kwargs: dict[str, Any] | None
    optimize_memory_usage: bool  # a frame is stored once either way

    def _rollout(self) -> int:
        rollout: Any = self.train_freq
        if isinstance(rollout, tuple | list):
            if len(rollout) != 2 or rollout[1] != "step":
                refuse("train_freq", rollout, "a round has a fixed number of steps")
            rollout = rollout[0]
        return whole("train_freq", rollout)

    def _updates(self, out: Translation) -> int:
        """For each rollout of `train_freq` steps in every environment."""
        if self.gradient_steps == -1:
            return self._rollout() * out.envs
        return whole("gradient_steps", self.gradient_steps)

    def _translate_own(self, out: Translation, network: Network) -> None:
        kept = "the learner keeps the replay, and bootstraps at a time limit"
        require("replay_buffer_class", self.replay_buffer_class, (None,), kept)
        usual: tuple[object, ...] = (None, {}, {"handle_timeout_termination": True})
        require("replay_buffer_kwargs", self.replay_buffer_kwargs, usual, kept)
        out.copy(
            self, buffer_size="replay.capacity", batch_size="algo.batch", n_steps="algo.n_step"
        )

        rollout = self._rollout()
        joined = rollouts_in_round(rollout * out.envs, out.steps, self.ROUND_STEPS)
        length = out.set_rollout(rollout * joined, "train_freq")
        updates = max(round(self._updates(out) * length / rollout), 1)
        out.set("algo.updates", updates, "gradient_steps")
        out.set("run.lag", int(joined > 1))  # a rollout that is a whole round acts on new weights

        warm_up = max(whole("learning_starts", self.learning_starts, least=0) - out.done, 0)
        out.set("replay.start", warm_up, "learning_starts")
        out.set("algo.random_start", warm_up > 0)

    def _may_extend(self, last: Call, new: Call) -> bool:
        steps, own = last.translation.round_steps, new.translation.round_steps
        ends_as_exactly = new.translation.steps % steps == 0 or steps == own
        return ends_as_exactly and super()._may_extend(last, new)

    def learn(
        self: Model,
        total_timesteps: int,
        callback: Any = None,
        log_interval: int | None = 4,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Model:
        """Trains for that many more steps. A line of metrics covers `log_interval` rounds."""
        name = tb_log_name or self.NAME
        self._learn(
            total_timesteps, callback, log_interval, name, reset_num_timesteps, progress_bar
        )
        return self

    def _steps_in_replay(self) -> int:
        return (
            self._call.inherited_steps + int(self._live.steps) if self._live else self._replay_steps
        )

    @property
    def replay_buffer(self) -> ReplaySize:
        """Its transitions stay in the learner."""
        capacity = int(self.run.config["replay.capacity"] if self.run else self.buffer_size)
        return ReplaySize(self._steps_in_replay() // self.n_envs, capacity // self.n_envs)

    def save_replay_buffer(self, path: archive.Place) -> None:
        """The suffix is .pkl unless the path has one, but the file is a zip and holds no pickle."""
        directory = self._replay.path if self._replay else None
        if self._live:
            directory = self._live.checkpoint()
        files = archive.files_of(directory, policy=False, replay=True) if directory else {}
        archive.write(
            path, ".pkl", {"kind": "replay buffer", "steps": self._steps_in_replay()}, files
        )

    def load_replay_buffer(self, path: archive.Place, truncate_last_traj: bool = True) -> None:
        """The next `learn` starts with it, and needs the same n_envs, buffer_size and n_steps."""
        require("truncate_last_traj", truncate_last_traj, (True,), "open episodes are cut")
        self._refuse_if_learning("load_replay_buffer")
        directory = directories.temporary()
        header = archive.read(path, ".pkl", "replay buffer", directory.path)
        self._replay_steps = whole("its steps", header.get("steps"), least=0)
        self._replay = directory if archive.newest_state(directory.path) else None
        self._last = None


class ContinuousAlgorithm(OffPolicyAlgorithm):
    CRITICS: ClassVar[int] = 2

    action_noise: ActionNoise | None

    def _translate_critics(self, out: Translation, network: Network, layers: list[int]) -> None:
        out.copy(self, tau="algo.tau")
        out.set("algo.critics", network.left.pop("n_critics", self.CRITICS), "n_critics")
        network.layers(layers, "ReLU", critic="qf")
        network.optimizer()


class SAC(ContinuousAlgorithm):
    """Soft actor-critic, for continuous actions."""

    NAME = "SAC"
    ALGORITHM = "sac"

    ent_coef: str | float
    target_update_interval: int
    target_entropy: str | float

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: float | Schedule = 3e-4,
        buffer_size: int = 1_000_000,
        learning_starts: int = 100,
        batch_size: int = 256,
        tau: float = 0.005,
        gamma: float = 0.99,
        train_freq: int | tuple[int, str] = 1,
        gradient_steps: int = 1,
        action_noise: ActionNoise | None = None,
        replay_buffer_class: None = None,
        replay_buffer_kwargs: dict[str, Any] | None = None,
        optimize_memory_usage: bool = False,
        n_steps: int = 1,
        ent_coef: str | float = "auto",
        target_update_interval: int = 1,
        target_entropy: str | float = "auto",
        use_sde: bool = False,
        sde_sample_freq: int = -1,
        use_sde_at_warmup: bool = False,
        stats_window_size: int = 100,
        tensorboard_log: Folder | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: Any = "auto",
        _init_setup_model: bool = True,
        *,
        n_envs: int | None = None,
        normalize: bool | Mapping[str, bool] | None = None,
        settings: Mapping[str, Any] | None = None,
        run_dir: Folder | None = None,
    ) -> None:
        self._set_up(locals())

    def _translate_own(self, out: Translation, network: Network) -> None:
        super()._translate_own(out, network)
        self._translate_critics(out, network, [256, 256])
        for name, off in (
            ("use_sde", False),
            ("sde_sample_freq", -1),
            ("use_sde_at_warmup", False),
        ):
            require(name, getattr(self, name), (off,), NO_SDE)
        network.only("log_std_init", -3, f"it is for use_sde, and {NO_SDE}")
        network.only("clip_mean", 2, f"it is for use_sde, and {NO_SDE}")
        require("action_noise", self.action_noise, (None,), "SAC explores by its own Gaussian")
        if self._updates(out) > 1:  # Stable-Baselines3 counts the interval anew for each rollout
            reason = "the targets follow after every update; lower tau instead"
            require("target_update_interval", self.target_update_interval, (1,), reason)

        temperature = self.ent_coef
        learned = isinstance(temperature, str) and temperature.partition("_")[0] == "auto"
        if learned:
            temperature = str(temperature).partition("_")[2] or 1
        out.set("algo.temperature", temperature, "ent_coef")
        out.set("algo.learn_temperature", learned, "ent_coef")
        if self.target_entropy != "auto":
            total = real("target_entropy", self.target_entropy)
            each = total / math.prod(self.action_space.shape or ())
            out.set("algo.target_entropy", each, "target_entropy")


class TD3(ContinuousAlgorithm):
    """Twin delayed DDPG, for continuous actions. It explores by `action_noise` alone."""

    NAME = "TD3"
    ALGORITHM = "td3"
    ALWAYS_DETERMINISTIC = True

    policy_delay: int
    target_policy_noise: float
    target_noise_clip: float

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: float | Schedule = 1e-3,
        buffer_size: int = 1_000_000,
        learning_starts: int = 100,
        batch_size: int = 256,
        tau: float = 0.005,
        gamma: float = 0.99,
        train_freq: int | tuple[int, str] = 1,
        gradient_steps: int = 1,
        action_noise: ActionNoise | None = None,
        replay_buffer_class: None = None,
        replay_buffer_kwargs: dict[str, Any] | None = None,
        optimize_memory_usage: bool = False,
        n_steps: int = 1,
        policy_delay: int = 2,
        target_policy_noise: float = 0.2,
        target_noise_clip: float = 0.5,
        stats_window_size: int = 100,
        tensorboard_log: Folder | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: Any = "auto",
        _init_setup_model: bool = True,
        *,
        n_envs: int | None = None,
        normalize: bool | Mapping[str, bool] | None = None,
        settings: Mapping[str, Any] | None = None,
        run_dir: Folder | None = None,
    ) -> None:
        self._set_up(locals())

    def _noise_std(self) -> float:
        noise: Any = self.action_noise
        if noise is None:
            return 0
        if type(noise).__name__ != "NormalActionNoise":
            refuse("action_noise", noise, "use NormalActionNoise")
        sigmas = np.unique(noise._sigma)
        if np.any(noise._mu) or len(sigmas) != 1:
            refuse("action_noise", noise, "it needs a mean of 0, and one sigma for all actions")
        return float(str(sigmas[0]))

    def _translate_own(self, out: Translation, network: Network) -> None:
        super()._translate_own(out, network)
        self._translate_critics(out, network, [256, 256] if network.kind == "Cnn" else [400, 300])
        out.set("algo.noise", self._noise_std(), "action_noise")
        out.copy(self, policy_delay="algo.actor_every")
        if self.target_policy_noise == 0 or self.target_noise_clip == 0:
            out.set("algo.target_noise", 0, "target_policy_noise")
        else:
            out.copy(
                self, target_policy_noise="algo.target_noise", target_noise_clip="algo.noise_clip"
            )


class DDPG(TD3):
    """TD3 with one critic, no delay, and no noise on the target."""

    NAME = "DDPG"
    CRITICS = 1
    policy_delay, target_policy_noise, target_noise_clip = 1, 0.0, 0.0

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: float | Schedule = 1e-3,
        buffer_size: int = 1_000_000,
        learning_starts: int = 100,
        batch_size: int = 256,
        tau: float = 0.005,
        gamma: float = 0.99,
        train_freq: int | tuple[int, str] = 1,
        gradient_steps: int = 1,
        action_noise: ActionNoise | None = None,
        replay_buffer_class: None = None,
        replay_buffer_kwargs: dict[str, Any] | None = None,
        optimize_memory_usage: bool = False,
        n_steps: int = 1,
        tensorboard_log: Folder | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: Any = "auto",
        _init_setup_model: bool = True,
        *,
        n_envs: int | None = None,
        normalize: bool | Mapping[str, bool] | None = None,
        settings: Mapping[str, Any] | None = None,
        run_dir: Folder | None = None,
    ) -> None:
        self._set_up(locals())


class DQN(OffPolicyAlgorithm):
    """Deep Q-learning, for one discrete choice at each step."""

    NAME = "DQN"
    ALGORITHM = "dqn"
    ROUND_STEPS = 100

    target_update_interval: int
    exploration_fraction: float
    exploration_initial_eps: float
    exploration_final_eps: float
    max_grad_norm: float

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: float | Schedule = 1e-4,
        buffer_size: int = 1_000_000,
        learning_starts: int = 100,
        batch_size: int = 32,
        tau: float = 1.0,
        gamma: float = 0.99,
        train_freq: int | tuple[int, str] = 4,
        gradient_steps: int = 1,
        replay_buffer_class: None = None,
        replay_buffer_kwargs: dict[str, Any] | None = None,
        optimize_memory_usage: bool = False,
        n_steps: int = 1,
        target_update_interval: int = 10000,
        exploration_fraction: float = 0.1,
        exploration_initial_eps: float = 1.0,
        exploration_final_eps: float = 0.05,
        max_grad_norm: float = 10,
        stats_window_size: int = 100,
        tensorboard_log: Folder | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: Any = "auto",
        _init_setup_model: bool = True,
        *,
        n_envs: int | None = None,
        normalize: bool | Mapping[str, bool] | None = None,
        settings: Mapping[str, Any] | None = None,
        run_dir: Folder | None = None,
    ) -> None:
        self._set_up(locals())

    @property
    def exploration_rate(self) -> float:
        """The chance that `predict` takes a random action, unless it is deterministic."""
        return self.policy.exploration_rate

    @exploration_rate.setter
    def exploration_rate(self, rate: float) -> None:
        self.policy.exploration_rate = rate

    def _may_extend(self, last: Call, new: Call) -> bool:
        """Not a run that was stopped while its own epsilon was falling."""
        own = last.translation.origins.get("algo.epsilon_steps")  # and not one of `settings`
        falling = int(last.settings.get("algo.epsilon_steps", 0)) if own else 0
        return falling <= last.first_step + self._steps and super()._may_extend(last, new)

    def _translate_target(self, out: Translation) -> None:
        """The interval is in steps, and a copy can only fall between two rollouts' updates."""
        interval = max(whole("target_update_interval", self.target_update_interval) // out.envs, 1)
        updates = self._updates(out) * max(round(interval / self._rollout()), 1)
        if real("tau", self.tau) == 1:
            out.set("algo.target_every", updates, "target_update_interval")
        elif self.tau > 0 and updates == 1 and self._rollout() % interval == 0:
            moves = self._rollout() // interval
            out.set("algo.tau", self.tau if moves == 1 else 1 - (1 - self.tau) ** moves, "tau")
        else:
            refuse(
                "tau",
                self.tau,
                "the target is copied (tau=1), or follows after every update (gradient_steps=1 "
                "and target_update_interval=1)",
            )

    def _translate_exploration(self, out: Translation) -> None:
        names = ("exploration_initial_eps", "exploration_final_eps", "exploration_fraction")
        schedule = LinearSchedule(*(real(name, getattr(self, name)) for name in names))
        if schedule.end_fraction < 0:
            refuse(names[2], schedule.end_fraction, "it is a share of the run")
        total = out.done + out.steps
        left = round(schedule.end_fraction * total) - out.done
        out.set("algo.epsilon", schedule(1 - out.done / total), names[0])
        out.set("algo.epsilon_end", schedule.end, names[1])
        out.set("algo.epsilon_steps", max(left, 1), names[2])
        out.moves |= left > 0

    def _translate_own(self, out: Translation, network: Network) -> None:
        super()._translate_own(out, network)
        out.set("algo.double", False)
        out.set_clip_norm(self.max_grad_norm)
        self._translate_target(out)
        self._translate_exploration(out)
        network.layers([] if network.kind == "Cnn" else [64, 64], "ReLU", critic=None)
        network.optimizer(amsgrad="algo.amsgrad")
