import importlib
from pathlib import Path

import pytest
import rondo_rl
from rondo_rl.missing import CLASSES, MODULES


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("from rondo_rl import A2C", "no A2C: use PPO"),
        ("from rondo_rl import SAC, HerReplayBuffer", "no hindsight replay"),
        ("from rondo_rl.common.logger import HParam", "SummaryWriter"),
        ("from rondo_rl.tqc.policies import MlpPolicy", "use SAC"),
        ("from rondo_rl.common.torch_layers import BaseFeaturesExtractor", "policy_kwargs"),
    ],
)
def test_a_missing_name_says_what_to_use(statement, advice):
    with pytest.raises(ImportError, match=advice):
        exec(statement)


def test_nothing_listed_as_missing_exists():
    assert not CLASSES.keys() & set(rondo_rl.__all__)
    for module in MODULES:
        with pytest.raises(ModuleNotFoundError, match=f"there is no rondo_rl.{module}: "):
            importlib.import_module(f"rondo_rl.{module}")


def test_other_names_fail_as_usual():
    assert not hasattr(rondo_rl, "nothing")
    with pytest.raises(ModuleNotFoundError, match="No module named 'a2c'"):
        importlib.import_module("a2c")


@pytest.mark.parametrize("name", ["ppo", "sac", "td3", "ddpg", "dqn", "ppo_mask", "ppo_recurrent"])
def test_each_algorithm_takes_the_policies_beside_it(name):
    module = importlib.import_module(f"rondo_rl.{name}")
    algorithm, _, mlp, _ = (getattr(module, exported) for exported in module.__all__)
    env = "Pendulum-v1" if name in ("sac", "td3", "ddpg") else "CartPole-v1"
    assert type(algorithm(mlp, env)).__name__ == module.__all__[0]


def test_longer_paths_lead_to_the_same_classes():
    from rondo_rl.common.base_class import BaseAlgorithm
    from rondo_rl.common.vec_env.dummy_vec_env import DummyVecEnv

    assert issubclass(rondo_rl.PPO, BaseAlgorithm)
    assert DummyVecEnv is rondo_rl.common.vec_env.DummyVecEnv


def test_the_version_is_that_of_the_source():
    header = Path(__file__).parents[2] / "common/base/version.h"
    assert f'RONDO_VERSION "{rondo_rl.__version__}"' in header.read_text()
