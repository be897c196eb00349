"""What a user changes is honoured or refused, and never ignored."""

import csv
import importlib
import sys
import types
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from rondo_rl import PPO, InputError
from rondo_rl.common.callbacks import CheckpointCallback, EvalCallback, LogEveryNTimesteps
from rondo_rl.common.env_util import make_vec_env
from rondo_rl.common.evaluation import evaluate_policy
from rondo_rl.common.logger import configure
from rondo_rl.common.vec_env import VecNormalize
from rondo_rl.environments import resolve_env

MODULE = """
import enum
import gymnasium
import numpy as np

PAY = 1

class Move(enum.IntEnum):
    LEFT = 0

class Paying(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (1,), np.float64)
    action_space = gymnasium.spaces.Discrete(2)
    bonus = 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1), {}

    def step(self, action):
        return np.ones(1), PAY + self.bonus, True, False, {}

gymnasium.register("Paying-v0", "paying:Paying")
"""


def small_ppo(env, **arguments):
    return PPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=3, device="cpu", **arguments)


def test_a_module_s_changed_variables_reach_the_actors(monkeypatch, tmp_path):
    Path("paying.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    paying = importlib.import_module("paying")
    try:
        assert "gym:paying:Paying-v0" in small_ppo("Paying-v0").command(16)
        paying.PAY, paying.Paying.bonus = 20, 3
        for env in ("Paying-v0", paying.Paying()):
            assert set(small_ppo(env).learn(16).run.episodes["return"]) == {23}
    finally:
        del sys.modules["paying"], gymnasium.registry["Paying-v0"]


@pytest.mark.parametrize("env", ["CartPole-v1", gymnasium.make("CartPole-v1")])
def test_a_callback_may_play_the_environment_but_not_change_it(env):
    def curriculum(locals_, _):
        if model.num_timesteps == 40:
            model.get_env().envs[0].unwrapped.gravity = 1.0
        return True

    model = small_ppo(env)
    playing = EvalCallback(model.get_env(), eval_freq=32, n_eval_episodes=1, verbose=0)
    with pytest.raises(InputError, match="changed the environment's gravity"):
        model.learn(160, [playing, curriculum])
    assert model.num_timesteps == 48
    with pytest.raises(InputError, match="no command can name"):  # the change counts from now
        model.command(16)


def refuses(env, change, name):
    source = resolve_env(env)
    source.watch_callbacks()
    source.refuse_changes()
    change()
    with pytest.raises(InputError, match=f"environment's {name}, but"):
        source.refuse_changes()


def test_a_callback_s_change_is_noticed_in_globals_classes_and_records():
    cell = {"__name__": "__main__"}
    exec(MODULE.partition("gymnasium.register")[0], cell)
    kind = cell["Paying"]
    for env in (kind, kind(), gymnasium.envs.registration.EnvSpec("Cell-v0", kind)):
        refuses(env, lambda: cell.update(PAY=cell["PAY"] + 1), "PAY")
        refuses(env, lambda: setattr(kind, "bonus", kind.bonus + 1), "bonus")
    env = kind()
    env.config, env.walls = types.SimpleNamespace(level=1), np.zeros((30, 30))
    refuses(env, lambda: setattr(env.config, "level", 2), "config")
    refuses(env, lambda: env.walls.fill(1), "walls")


def test_changes_to_an_async_vector_count_between_calls_and_are_refused_within():
    vector = gymnasium.make_vec("CartPole-v1", 1, "async")
    try:
        refuses(vector, lambda: vector.set_attr("gravity", 1.0), "gravity")
        model = small_ppo(vector)
        copied = model.get_env()
        vector.set_attr("theta_threshold_radians", -1.0)
        assert set(model.learn(16).run.episodes["length"]) == {1}
        copied.set_attr("gravity", 2.0)
        with pytest.raises(InputError, match="get_env gave a copy"):
            model.learn(16)
    finally:
        vector.close()


def test_vec_normalize_is_saved_with_checkpoints_and_cannot_be_frozen_in_training():
    vector = VecNormalize(make_vec_env("CartPole-v1"), norm_reward=False)
    model = small_ppo(vector).learn(16, CheckpointCallback(16, ".", save_vecnormalize=True))
    loaded = VecNormalize.load("rl_model_vecnormalize_16_steps.pkl", vector.venv)
    assert (loaded.norm_obs, loaded.norm_reward) == (True, False)
    vector.training = False
    with pytest.raises(InputError, match="training=False"):
        model.learn(16)


def test_a_change_through_get_env_counts_in_the_next_learn():
    model = small_ppo("CartPole-v1")
    vector = model.get_env()
    vector.reset()
    vector.step([0])
    assert "gym:CartPole-v1" in model.command(16)
    vector.envs[0].unwrapped.theta_threshold_radians = -1.0
    assert set(model.learn(16).run.episodes["length"]) == {1}


def test_get_env_does_not_give_another_environment_than_training_has():
    model = small_ppo("FrozenLake-v1", settings={"env.is_slippery": False})
    with pytest.raises(InputError, match="is_slippery"):
        model.get_env()


def test_a_new_seed_counts():
    model = small_ppo("CartPole-v1")
    model.seed = 11
    assert " run.seed=11 " in model.command(16)


def test_within_a_round_a_model_saves_its_true_steps_logs_and_refuses_changes(tmp_path):
    def meddle(locals_, _):
        for change in (
            lambda: model.set_env("CartPole-v1"),
            lambda: model.set_parameters("other"),
            lambda: setattr(model, "num_timesteps", 0),
        ):
            with pytest.raises(InputError, match="while this model is learning"):
                change()
        return True

    folder = tmp_path / "with space"
    model = small_ppo("CartPole-v1", tensorboard_log=folder)
    model.set_logger(configure(folder, ["csv"]))
    saving = CheckpointCallback(20, folder)
    model.learn(32, [saving, meddle, LogEveryNTimesteps(10)], log_interval=100)
    saved = PPO.load(folder / "rl_model_20_steps")
    assert saved.num_timesteps == saved.policy.steps == 32
    with open(folder / "progress.csv") as file:
        steps = [row["time/total_timesteps"] for row in csv.DictReader(file)]
    assert steps[:3] == ["10", "20", "30"]


def test_a_policy_that_learned_with_masks_does_not_act_without():
    name = next(name for name in gymnasium.registry if name.startswith("Taxi-"))
    model, env = small_ppo(name).learn(16), gymnasium.make(name)
    observation, info = env.reset(seed=0)
    with pytest.raises(InputError, match="give action_masks"):
        model.predict(observation)
    masks = np.tile(info["action_mask"], (50, 1))
    assert info["action_mask"][model.predict([observation] * 50, action_masks=masks)[0]].all()
    assert evaluate_policy(model, env, 1)[0] >= -200  # a forbidden action costs 10, and not 1
    assert evaluate_policy(model, env, 1, deterministic=False, use_masking=False)[0] < -200
