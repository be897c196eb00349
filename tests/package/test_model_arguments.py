"""What each argument comes to. Nothing here trains: `command` shows the settings."""

import math
import shlex

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from rondo_rl import DDPG, DQN, PPO, SAC, TD3, InputError, RecurrentPPO
from rondo_rl.common.noise import NormalActionNoise
from rondo_rl.models.schedules import SampledSchedule, as_factors

CARTPOLE, PENDULUM = "CartPole-v1", "Pendulum-v1"
IMAGE, NUMBERS = spaces.Box(0, 255, (40, 40, 3), np.uint8), spaces.Box(-9, 9, (3,))


class Tanh:
    """Stands for torch.nn.Tanh, of which only the name counts."""


class ELU:
    pass


class Spaces(gymnasium.Env):
    def __init__(self, observation_space=NUMBERS, action_space=None):
        self.observation_space = observation_space
        self.action_space = action_space or spaces.Discrete(2)


def settings_of(model, steps=100_000):
    words = shlex.split(model.command(steps))
    return dict(word.split("=", 1) for word in words if "=" in word)


def has(settings, wanted):
    wanted = dict(word.split("=") for word in wanted.split())
    assert {key: settings.get(key, "absent") for key in wanted} == wanted


@pytest.mark.parametrize(
    ("model", "env", "arguments", "wanted"),
    [
        (PPO, CARTPOLE, {}, "run.rollout=2048 run.shards=1 run.envs=1 run.lag=0 algo.batch=64"),
        (PPO, CARTPOLE, {}, "algo.epochs=10 algo.value_weight=0.5 algo.clip_norm=0.5"),
        (PPO, CARTPOLE, {}, "net.hidden=64,64 net.activation=tanh net.init=orthogonal"),
        (PPO, CARTPOLE, {}, "algo.normalize_observations=true algo.normalize_rewards=false"),
        (PPO, CARTPOLE, {"n_envs": 8, "normalize": True}, "run.envs=2 algo.normalize_rewards=true"),
        (PPO, CARTPOLE, {"max_grad_norm": math.inf}, "algo.clip_norm=0"),
        (PPO, CARTPOLE, {"settings": {"algo.gamma": 0.5}}, "algo.gamma=0.5"),
        # A std of 1 in a torque from -2 to 2
        (PPO, PENDULUM, {}, "net.deviation=0.5"),
        (PPO, PENDULUM, {"policy_kwargs": {"log_std_init": math.log(0.2)}}, "net.deviation=0.1"),
        (
            PPO,
            CARTPOLE,
            {"policy_kwargs": {"net_arch": {"pi": [8], "vf": [16, 4]}, "ortho_init": False}},
            "net.hidden=8 net.critic_hidden=16,4 net.init=uniform",
        ),
        # One update for each step, in rounds of 50
        (SAC, PENDULUM, {}, "run.rollout=50 algo.updates=50 replay.start=100 algo.temperature=1"),
        (SAC, PENDULUM, {"n_envs": 5}, "run.rollout=10 algo.updates=10"),
        (SAC, PENDULUM, {"n_envs": 5, "gradient_steps": -1}, "run.rollout=10 algo.updates=50"),
        (SAC, PENDULUM, {"settings": {"run.rollout": 8}}, "run.rollout=8 algo.updates=8"),
        (
            SAC,
            PENDULUM,
            {"ent_coef": "auto_0.1"},
            "algo.temperature=0.1 algo.learn_temperature=true",
        ),
        (SAC, PENDULUM, {"ent_coef": 0.2}, "algo.temperature=0.2 algo.learn_temperature=false"),
        (SAC, PENDULUM, {"policy_kwargs": {"activation_fn": Tanh}}, "net.activation=tanh"),
        (TD3, PENDULUM, {}, "algo.noise=0 algo.lr=0.001 net.hidden=400,300 algo.actor_every=2"),
        (TD3, PENDULUM, {"action_noise": NormalActionNoise([0], [0.3])}, "algo.noise=0.3"),
        (DDPG, PENDULUM, {}, "algo.critics=1 algo.actor_every=1 algo.target_noise=0"),
        # 10,000 steps hold 2,500 updates
        (DQN, CARTPOLE, {}, "run.rollout=100 algo.updates=25 algo.target_every=2500"),
        (DQN, CARTPOLE, {}, "algo.double=false algo.epsilon_steps=10000 algo.random_start=true"),
        (DQN, CARTPOLE, {"n_envs": 4}, "algo.target_every=625"),
        # Stable-Baselines3 copies only while it collects, so not within these 128 updates
        (
            DQN,
            CARTPOLE,
            {"train_freq": 256, "gradient_steps": 128, "target_update_interval": 10},
            "run.rollout=256 run.lag=0 algo.updates=128 algo.target_every=128",
        ),
        (
            DQN,
            CARTPOLE,
            {"tau": 0.5, "train_freq": 2, "target_update_interval": 1},
            "algo.tau=0.75",
        ),
    ],
)
def test_arguments_keep_their_meaning(model, env, arguments, wanted):
    has(settings_of(model("MlpPolicy", env, **arguments)), wanted)


def test_settings_that_depend_on_the_spaces():
    def of(model):
        return model._translate(0, 1000).settings

    three = Spaces(action_space=spaces.Box(-1, 1, (3,)))
    has(of(SAC("MlpPolicy", three, target_entropy=-6)), "algo.target_entropy=-2")
    cnn = "net.encoder=auto net.hidden=512 net.activation=relu algo.normalize_observations=false"
    has(of(PPO("CnnPolicy", Spaces(IMAGE))), cnn)
    has(of(PPO("MlpPolicy", Spaces(IMAGE))), "net.encoder=none")
    both = Spaces(spaces.Dict(image=IMAGE, numbers=NUMBERS))
    has(of(DQN("MultiInputPolicy", both)), "algo.normalize_observations=true algo.raw_images=true")
    model = RecurrentPPO("MlpLstmPolicy", CARTPOLE, policy_kwargs={"lstm_hidden_size": 32})
    assert of(model)["net.recurrent"] == "lstm 32"


@pytest.mark.parametrize("steps", [7, 1000, 1024, 12_340])
def test_joined_rollouts_end_where_asked(steps):
    assert steps % int(settings_of(SAC("MlpPolicy", PENDULUM), steps)["run.rollout"]) == 0


def test_no_seed_is_a_fresh_one():
    assert len({settings_of(PPO("MlpPolicy", CARTPOLE))["run.seed"] for _ in range(3)}) > 1


@pytest.mark.parametrize(
    ("model", "arguments", "named"),
    [
        (PPO, {"use_sde": True}, "use_sde"),
        (PPO, {"clip_range_vf": lambda _: 0.1}, "clip_range_vf"),
        (PPO, {"learning_rate": "lin_fast"}, "learning_rate"),
        (PPO, {"policy_kwargs": "dict(net_arch=print(1))"}, "policy_kwargs"),
        (PPO, {"policy_kwargs": "dict(activation_fn=nn.ELU)"}, "activation_fn"),
        (PPO, {"n_steps": 0.5}, "n_steps"),
        (PPO, {"gamma": "high"}, "gamma"),
        (PPO, {"stats_window_size": 10}, "stats_window_size"),
        (PPO, {"learning_rate": lambda progress: progress - 0.5}, "learning_rate"),
        (PPO, {"gamma": 0.9, "settings": {"algo.gamma": 0.5}}, "gamma and settings"),
        (PPO, {"normalize": {"clip_obs": 5}}, "normalize"),
        (PPO, {"policy_kwargs": {"activation_fn": ELU}}, "activation_fn"),
        (PPO, {"policy_kwargs": {"features_extractor_class": ELU}}, "features_extractor_class"),
        (PPO, {"policy_kwargs": {"optimizer_kwargs": {"weight_decay": 1}}}, "weight_decay"),
        (PPO, {"policy_kwargs": {"n_critics": 2}}, "n_critics"),
        (PPO, {"policy_kwargs": {"net_arch": {"pi": [8], "qf": [8]}}}, "net_arch"),
        (SAC, {"train_freq": (1, "episode")}, "train_freq"),
        (SAC, {"replay_buffer_class": ELU}, "replay_buffer_class"),
        (SAC, {"gradient_steps": 4, "target_update_interval": 2}, "target_update_interval"),
        (TD3, {"action_noise": NormalActionNoise([1], [0.1])}, "action_noise"),
        (DQN, {"tau": 0.5}, "tau"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(model, arguments, named):
    with pytest.raises(InputError, match=named):
        model("MlpPolicy", CARTPOLE if model is DQN else PENDULUM, **arguments)


def test_the_learners_complaint_names_the_argument():
    with pytest.raises(InputError, match=r"gae_lambda \(algo.lambda"):
        PPO("MlpPolicy", CARTPOLE, gae_lambda=2).learn(1)


SHAPES = [
    lambda p: 3e-4 * p,
    lambda p: 1e-3 if p > 0.5 else 1e-4 if p > 0.2 else 1e-5,
    lambda p: 1e-3 * 0.01 ** (1 - p),
    lambda p: 1e-3 * min((1 - p) * 20, 0.5 - 0.5 * math.cos(math.pi * p)),
    lambda p: 1e-4 + 1e-3 * (4 * p % 1),
]


@pytest.mark.parametrize("shape", SHAPES)
def test_factors_follow_any_shape_in_every_round(shape):
    done, steps, length = 5000, 200_000, 50
    largest, text = as_factors("learning_rate", shape, done, steps, length)
    assert len(text) < 4096
    x, y = np.array([point.split(":") for point in text.split(",")], float).T
    starts = np.arange(0, steps, length)
    wanted = [shape(1 - (done + start + length) / (done + steps)) for start in starts]
    np.testing.assert_allclose(largest * np.interp(starts, x, y), wanted, rtol=2e-3, atol=1e-8)


def test_a_saved_schedule_keeps_its_shape():
    saved = SampledSchedule.of("learning_rate", SHAPES[1])
    assert [saved(p) for p in (1, 0.501, 0.499, 0.1, 0)] == [1e-3, 1e-3, 1e-4, 1e-5, 1e-5]


def test_a_schedule_that_cannot_be_followed_is_refused():
    with pytest.raises(InputError, match="learning_rate bends too often"):
        as_factors("learning_rate", lambda p: 1 + math.sin(2000 * p), 0, 5000, 1)


def test_with_optimizer_kwargs_ppo_has_pytorch_s_epsilon():
    model = PPO("MlpPolicy", CARTPOLE, policy_kwargs={"optimizer_kwargs": {"weight_decay": 0}})
    has(settings_of(model), "algo.adam_epsilon=1e-08")


def test_the_zoo_s_texts_mean_what_they_do_there():
    texts = {
        "learning_rate": "lin_0.001",
        "clip_range": "lin_0.2",
        "normalize": "{'norm_obs': False, 'norm_reward': True}",
        "policy_kwargs": """dict(log_std_init=-2, activation_fn=nn.ReLU,
                                 net_arch=dict(pi=[8], vf=[16]) )""",
    }
    values = {
        "learning_rate": lambda progress: 0.001 * progress,
        "clip_range": lambda progress: 0.2 * progress,
        "normalize": {"norm_obs": False, "norm_reward": True},
        "policy_kwargs": {
            "log_std_init": -2,
            "activation_fn": "ReLU",
            "net_arch": {"pi": [8], "vf": [16]},
        },
    }
    read, given = (settings_of(PPO("MlpPolicy", PENDULUM, seed=0, **a)) for a in (texts, values))
    for key in ("algo.lr", "algo.clip"):
        assert float(read.pop(key)) == pytest.approx(float(given.pop(key)))
    assert read == given
