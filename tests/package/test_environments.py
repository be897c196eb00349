import json
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from rondo_bridge import pickled
from rondo_rl import native, train
from rondo_rl.common.env_checker import check_env
from rondo_rl.common.env_util import make_atari_env, make_vec_env
from rondo_rl.common.monitor import Monitor, load_results
from rondo_rl.common.vec_env import (
    DummyVecEnv,
    VecCheckNan,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
    VecTransposeImage,
)
from rondo_rl.environments import resolve_env
from rondo_rl.errors import InputError, RondoError
from safetensors.numpy import load_file

TINY = {"run.rollout": 32, "eval.episodes": 0, "algo.epochs": 1}
ONE = TINY | {"run.shards": 1, "run.envs": 1}
CELL = """
import gymnasium as gym
import numpy as np

LENGTH = 4

class Corridor(gym.Env):
    observation_space = gym.spaces.Box(0, 100, (1,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, pay=1.0):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.place += 1
        reward = 2 / self.pay
        return np.full(1, self.place, np.float32), reward, self.place == LENGTH, False, {}
"""


def run_cell(text=CELL, name="<cell-1>"):
    """As a notebook does: the source is known to linecache alone."""
    import linecache

    linecache.cache[name] = (len(text), None, text.splitlines(True), name)
    scope = {"__name__": "__main__"}
    exec(compile(text, name, "exec"), scope)
    return scope["Corridor"]


def shipped(env):
    with resolve_env(env).options() as words:
        return pickle.loads(Path(words[-1].partition("=")[2]).read_bytes())


def as_actor_makes(env):
    return pickled.prepare(pickle.loads(shipped(env)["maker"])())


def played(env):
    env.reset(seed=1)
    for _ in range(3):
        env.step(env.action_space.sample())
    return env


@pytest.mark.parametrize(
    ("make", "keywords"),
    [
        (lambda: "CartPole-v1", {}),
        (lambda: played(gym.make("CartPole-v1")), {}),
        (lambda: gym.make("CartPole-v1", render_mode="human"), {}),
        (lambda: make_vec_env("CartPole-v1", 3, seed=1), {}),
        (lambda: gym.make_vec("CartPole-v1", 2, "sync"), {}),
        (lambda: gym.make("Pendulum-v1", g=3.5), {"env.g": "3.5"}),
        (lambda: gym.make("Pendulum-v1", max_episode_steps=7), {"env.max_episode_steps": "7"}),
        (
            lambda: gym.make("FrozenLake-v1", map_name="8x8", is_slippery=False),
            {"env.map_name": "8x8", "env.is_slippery": "false"},
        ),
        (lambda: played(gym.make("Hopper-v5")), {}),
    ],
)
def test_what_gymnasium_makes_goes_by_name(make, keywords):
    settings = resolve_env(make()).settings
    assert settings.pop("env.name").removeprefix("gym:") in gym.registry
    assert settings == keywords


def test_a_pickled_environment_trains_to_the_weights_of_its_id():
    named = train("ppo", "CartPole-v1", settings=ONE, steps=64, actors=1)
    made = train("ppo", lambda: gym.make("CartPole-v1"), settings=ONE, steps=64, actors=1)
    assert (named.config["env.name"], made.config["env.name"]) == ("gym:CartPole-v1", "gym:pickled")
    weights = [load_file(run.path / "policy.safetensors") for run in (named, made)]
    np.testing.assert_equal(*weights)


def test_changes_are_kept_also_after_resolving():
    env = gym.make("CartPole-v1", render_mode="human")
    source = resolve_env(env)
    env.unwrapped.gravity = 1.5
    made = as_actor_makes(source)
    assert (made.unwrapped.gravity, made.render_mode, env.render_mode) == (1.5, None, "human")
    assert made.get_wrapper_attr("_max_episode_steps") == 500

    source = resolve_env("CartPole-v1")
    source.vec_env().set_attr("gravity", 2.5)
    assert as_actor_makes(source).unwrapped.gravity == 2.5


def test_changes_to_a_simulator_that_pickles_only_its_arguments_are_kept():
    env = gym.make("Hopper-v5")
    env.unwrapped.model.opt.gravity[2] = -2
    env.unwrapped._forward_reward_weight = 7.0
    made = as_actor_makes(played(env))
    for each in (env, made):
        each.reset(seed=3)
    for _ in range(5):
        np.testing.assert_equal(made.step(np.ones(3))[:2], env.step(np.ones(3))[:2])


def test_a_function_that_returns_the_users_object_leaves_it_open():
    class Closing(run_cell()):
        def close(self):
            self.pay = None

    env = Closing()
    source = resolve_env(lambda: env)
    source.make().close()
    assert as_actor_makes(source).pay == env.pay == 1


class Engine:
    strength = 1.0

    def __reduce_ex__(self, protocol):
        raise TypeError("it lives in C")


class Driven(gym.Env, gym.utils.EzPickle):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self):
        gym.utils.EzPickle.__init__(self)
        self.engine = Engine()

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.engine.strength, False, False, {}


def test_a_change_that_no_pickle_can_hold_is_refused():
    env = Driven()
    assert as_actor_makes(env).step(0)[1] == 1
    env.engine.strength = 2.0
    with pytest.raises(InputError, match=r"Driven was changed .*\(engine\)"):
        shipped(env)


def test_what_cannot_be_pickled_is_named_or_made_by_its_factory():
    def make():
        env = gym.make("CartPole-v1")
        env.unwrapped.lock = threading.Lock()
        return env

    with pytest.raises(InputError, match=r"because of CartPoleEnv\.lock.*Give a function"):
        shipped(make())
    vector = make_vec_env(make, 2)
    assert not as_actor_makes(vector).unwrapped.lock.locked()
    vector.set_attr("gravity", 1.0)
    with pytest.raises(InputError, match="cannot be pickled"):
        shipped(vector)


def test_rows_that_differ_all_train_and_reach_the_monitors_file():
    corridor = run_cell()
    vector = DummyVecEnv([lambda: Monitor(corridor(1.0), "log/a"), lambda: corridor(2.0)])
    run = train("ppo", vector, settings=TINY, steps=64, actors=1)
    assert sorted(run.episodes["return"]) == [4.0] * 8 + [8.0] * 8
    assert run.summary["repeatable"]
    table = load_results("log")
    assert list(table["r"]) == list(run.episodes["return"]) and table["l"].sum() == 64


def test_rows_that_differ_only_in_their_records_are_copies_of_one():
    def make():
        env = gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1"))
        return gym.wrappers.TransformReward(played(env), lambda reward: -reward)

    assert resolve_env([make, make]).settings == {"env.name": "gym:pickled"}


def test_set_attr_on_workers_is_kept():
    vector = gym.make_vec("CartPole-v1", 2, "async")
    try:
        vector.set_attr("gravity", [1.0, 2.0])
        assert as_actor_makes(vector).get_attr("gravity") == (1.0, 2.0)
    finally:
        vector.close()


def test_the_record_of_code_ignores_where_a_cell_ran():
    first, again = (shipped(run_cell(*c)) for c in ((CELL,), ("\n# more\n" + CELL, "<cell-9>")))
    assert first["code_hash"] == again["code_hash"]
    for old, new in (("2 / self", "3 / self"), ("LENGTH = 4", "LENGTH = 5")):
        assert shipped(run_cell(CELL.replace(old, new)))["code_hash"] != first["code_hash"]


def test_a_run_from_a_script_goes_on_only_with_its_environment():
    Path("script.py").write_text(
        f"{CELL}\nimport rondo_rl\ngym.register('Corridor-v0', '__main__:Corridor')\n"
        f"rondo_rl.train('ppo', 'Corridor-v0', settings={ONE}, steps=32, run_dir='run', actors=1)"
    )
    subprocess.run([sys.executable, "script.py"], check=True)
    files = [file.read_bytes() for file in Path("run").rglob("*") if file.is_file()]
    assert not any(b"cloudpickle" in data or b"rondo-env-" in data for data in files)
    for words in (["eval", "run"], ["train", "--run-dir=run", "--allow-env=gym:pickled"]):
        with pytest.raises(InputError, match="was a Python object.*gym:MODULE:FUNCTION"):
            native.rondo(*words)

    assert train(env=run_cell()(), run_dir="run", steps=64, actors=1).steps == 64
    other = run_cell(CELL.replace("2 / self", "3 / self"))
    with pytest.raises(InputError, match="allow-changed-env"):
        train(env=other, run_dir="run", steps=96, actors=1)
    run = train(env=other, run_dir="run", steps=96, actors=1, allow_changed_env=True)
    assert run.episodes["return"][-1] == 12
    assert "12" in json.dumps(run.evaluate(2, latest=True))


def test_an_exception_shows_the_cells_own_line():
    with pytest.raises(RondoError, match=r"(?s)ZeroDivisionError.*reward = 2 / self\.pay"):
        train("ppo", run_cell()(pay=0), settings=ONE, steps=32, actors=1)


def test_the_callers_path_and_registry_reach_the_checker(monkeypatch):
    Path("elsewhere").mkdir()
    Path("elsewhere/far_corridor.py").write_text(CELL)
    monkeypatch.syspath_prepend("elsewhere")
    monkeypatch.setitem(
        gym.registry, "Far-v0", gym.envs.registration.EnvSpec("Far-v0", "far_corridor:Corridor")
    )

    def make():
        return gym.wrappers.TransformReward(gym.make("Far-v0"), lambda reward: float("nan"))

    with pytest.raises(InputError, match="(?i)reward.*nan|nan.*reward"):
        check_env(make)


def test_the_file_is_private_and_goes_away():
    with resolve_env(run_cell()).options() as words:
        path = words[-1].partition("=")[2]
        assert os.stat(path).st_mode & 0o077 == 0
    assert not os.path.exists(path)


def test_frames_stack_alike_here_and_in_actors():
    corridor = run_cell()
    vector = VecNormalize(VecFrameStack(DummyVecEnv([corridor]), 3), norm_reward=False)
    source = resolve_env(vector)
    assert source.settings["algo.normalize_observations"] == "true"
    assert source.settings["algo.normalize_rewards"] == "false"
    made = as_actor_makes(source)
    assert vector.reset().tolist() == [made.reset()[0].tolist()] == [[0, 0, 0]]
    for expected in ([0, 0, 1], [0, 1, 2], [1, 2, 3]):
        assert vector.step([0])[0].tolist() == [made.step(0)[0].tolist()] == [expected]
    observations, _, dones, (info,) = vector.step([0])
    assert dones[0] and observations.tolist() == [[0, 0, 0]]
    assert info["terminal_observation"].tolist() == [2, 3, 4]


def test_a_lost_life_ends_an_episode_and_not_the_monitors_game():
    vector = VecFrameStack(make_atari_env("BreakoutNoFrameskip-v4", seed=0), 4)
    assert vector.reset().shape == (1, 84, 84, 4)
    ends = [infos[0] for *_, dones, infos in (vector.step([0]) for _ in range(200)) if dones[0]]
    assert [info["lives"] for info in ends[:5]] == [4, 3, 2, 1, 0]
    assert ["episode" in info for info in ends[:5]] == [False] * 4 + [True]


def test_the_copies_in_training_cannot_be_reached():
    vector = VecTransposeImage(make_vec_env("CartPole-v1"))
    source = resolve_env("CartPole-v1")
    with resolve_env(vector).options(), source.options():
        for each in (vector, source.vec_env()):
            with pytest.raises(InputError, match="gravity: .* between two calls of learn"):
                each.set_attr("gravity", 1.0)
            with pytest.raises(InputError, match="close: "):
                each.env_method("close")
    assert vector.get_attr("gravity") == [9.8]


def test_a_nan_is_caught():
    vector = VecCheckNan(DummyVecEnv([lambda: run_cell()(float("nan"))]))
    vector.reset()
    with pytest.raises(InputError, match="rewards hold a NaN"):
        vector.step([0])


class Doubling(VecEnvWrapper):
    pass


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: 7, "builtins.int"),
        (lambda: "CartPol-v1", "CartPole"),
        (lambda: lambda: None, "must return"),
        (lambda: Doubling(make_vec_env("CartPole-v1")), "Doubling"),
        (lambda: gym.wrappers.NormalizeObservation(gym.make("CartPole-v1")), "NormalizeObs"),
        (lambda: VecNormalize(make_vec_env("CartPole-v1"), clip_obs=5), "clip_obs"),
        (lambda: Monitor(gym.make("CartPole-v1"), "log", info_keywords=("a",)), "info_keywords"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(make, cause):
    with pytest.raises(InputError, match=cause):
        shipped(make())
