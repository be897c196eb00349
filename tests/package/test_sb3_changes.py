"""A callback cannot change training through one of Stable-Baselines3's own vectors."""

import pytest
from rondo_rl import PPO, InputError

their_env_util = pytest.importorskip("stable_baselines3.common.env_util")


@pytest.mark.parametrize(
    "change",
    [
        lambda vector: vector.set_attr("gravity", 1.0),
        lambda vector: vector.env_method("set_wrapper_attr", "gravity", 1.0, indices=1),
    ],
)
def test_a_change_is_refused_by_name(change):
    vector = their_env_util.make_vec_env("CartPole-v1", n_envs=2)
    model = PPO("MlpPolicy", vector, n_steps=16, batch_size=32, seed=0)
    with pytest.raises(InputError, match="changed the environment's gravity"):
        model.learn(96, lambda *_: change(vector) or True)
