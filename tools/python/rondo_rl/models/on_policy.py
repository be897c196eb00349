"""PPO, with and without a recurrent cell."""

from collections.abc import Mapping
from typing import Any

from rondo_rl.common.utils import Schedule
from rondo_rl.models.arguments import Folder
from rondo_rl.models.base import BaseAlgorithm, Model
from rondo_rl.models.networks import NO_SDE, Network
from rondo_rl.models.translation import Translation, real, refuse, require, whole


class OnPolicyAlgorithm(BaseAlgorithm):
    ALGORITHM = "ppo"
    LOG_INTERVAL = 1

    n_epochs: int
    gae_lambda: float
    clip_range: float | Schedule
    clip_range_vf: float | None
    normalize_advantage: bool
    ent_coef: float
    vf_coef: float
    max_grad_norm: float
    target_kl: float | None
    use_sde: bool = False
    sde_sample_freq: int = -1
    rollout_buffer_class: None = None
    rollout_buffer_kwargs: None = None

    def _translate_own(self, out: Translation, network: Network) -> None:
        require("use_sde", self.use_sde, (False,), NO_SDE)
        require("sde_sample_freq", self.sde_sample_freq, (-1,), NO_SDE)
        for name in ("rollout_buffer_class", "rollout_buffer_kwargs"):
            require(name, getattr(self, name), (None, {}), "the learner keeps the rollout")
        out.set("run.lag", 0)
        out.set_rollout(whole("n_steps", self.n_steps), "n_steps")
        batch = out.round_steps if self.batch_size is None else self.batch_size
        out.set("algo.batch", batch, "batch_size")
        out.copy(
            self,
            n_epochs="algo.epochs",
            gae_lambda="algo.lambda",
            ent_coef="algo.entropy",
            vf_coef="algo.value_weight",
        )
        out.set("algo.normalize_advantages", bool(self.normalize_advantage), "normalize_advantage")
        out.set_clip_norm(self.max_grad_norm)
        out.set_schedule("algo.clip", self.clip_range, "clip_range")
        for name, key in (("clip_range_vf", "algo.value_clip"), ("target_kl", "algo.target_kl")):
            if (limit := getattr(self, name)) is not None:
                if callable(limit) or real(name, limit) <= 0:
                    refuse(name, limit, "it is a number above 0, or None for no limit")
                out.set(key, limit, name)

        network.layers([] if network.kind == "Cnn" else [64, 64], "Tanh", critic="vf")
        network.initial_std(self.action_space)
        network.optimizer(eps="algo.adam_epsilon")
        orthogonal = network.left.pop("ortho_init", True)
        out.set("net.init", "orthogonal" if orthogonal else "uniform", "ortho_init")
        if self.policy_class.endswith("LstmPolicy"):
            network.lstm()

    def learn(
        self: Model,
        total_timesteps: int,
        callback: Any = None,
        log_interval: int | None = 1,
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


class PPO(OnPolicyAlgorithm):
    """Proximal policy optimization, for any kind of action."""

    NAME = "PPO"

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: float | Schedule = 3e-4,
        n_steps: int = 2048,
        batch_size: int | None = 64,
        n_epochs: int = 10,
        gamma: float = 0.99,
        gae_lambda: float = 0.95,
        clip_range: float | Schedule = 0.2,
        clip_range_vf: float | None = None,
        normalize_advantage: bool = True,
        ent_coef: float = 0.0,
        vf_coef: float = 0.5,
        max_grad_norm: float = 0.5,
        use_sde: bool = False,
        sde_sample_freq: int = -1,
        rollout_buffer_class: None = None,
        rollout_buffer_kwargs: None = None,
        target_kl: float | None = None,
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


class MaskablePPO(OnPolicyAlgorithm):
    """PPO under another name: every model follows an environment's mask."""

    NAME = "MaskablePPO"

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: float | Schedule = 3e-4,
        n_steps: int = 2048,
        batch_size: int | None = 64,
        n_epochs: int = 10,
        gamma: float = 0.99,
        gae_lambda: float = 0.95,
        clip_range: float | Schedule = 0.2,
        clip_range_vf: float | None = None,
        normalize_advantage: bool = True,
        ent_coef: float = 0.0,
        vf_coef: float = 0.5,
        max_grad_norm: float = 0.5,
        rollout_buffer_class: None = None,
        rollout_buffer_kwargs: None = None,
        target_kl: float | None = None,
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

    def learn(  # type: ignore[override]
        self: Model,
        total_timesteps: int,
        callback: Any = None,
        log_interval: int | None = 1,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        use_masking: bool = True,
        progress_bar: bool = False,
    ) -> Model:
        """Trains for that many more steps. A line of metrics covers `log_interval` rounds."""
        require("use_masking", use_masking, (True,), "an environment's mask always counts")
        name = tb_log_name or self.NAME
        self._learn(
            total_timesteps, callback, log_interval, name, reset_num_timesteps, progress_bar
        )
        return self


class RecurrentPPO(OnPolicyAlgorithm):
    """PPO with an LSTM, which the actor and the critic share."""

    NAME = "RecurrentPPO"
    POLICIES = ("MlpLstmPolicy", "CnnLstmPolicy", "MultiInputLstmPolicy")

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: float | Schedule = 3e-4,
        n_steps: int = 128,
        batch_size: int | None = 128,
        n_epochs: int = 10,
        gamma: float = 0.99,
        gae_lambda: float = 0.95,
        clip_range: float | Schedule = 0.2,
        clip_range_vf: float | None = None,
        normalize_advantage: bool = True,
        ent_coef: float = 0.0,
        vf_coef: float = 0.5,
        max_grad_norm: float = 0.5,
        use_sde: bool = False,
        sde_sample_freq: int = -1,
        target_kl: float | None = None,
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
