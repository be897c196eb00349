"""Stable-Baselines3's evaluate_policy takes our models, and scores them as ours does."""

import pytest
import rondo_rl
from rondo_rl.common.env_util import make_vec_env
from rondo_rl.common.evaluation import evaluate_policy

their_evaluation = pytest.importorskip("stable_baselines3.common.evaluation")
their_env_util = pytest.importorskip("stable_baselines3.common.env_util")
their_masked_evaluation = pytest.importorskip("sb3_contrib.common.maskable.evaluation")
their_wrappers = pytest.importorskip("sb3_contrib.common.wrappers")

EPISODES = {"n_eval_episodes": 5, "return_episode_rewards": True}


@pytest.mark.parametrize(
    ("algorithm", "policy", "env", "arguments"),
    [
        ("PPO", "MlpPolicy", "CartPole-v1", {"n_steps": 64}),
        ("DQN", "MlpPolicy", "CartPole-v1", {}),
        ("SAC", "MlpPolicy", "Pendulum-v1", {}),
        ("TD3", "MlpPolicy", "Pendulum-v1", {}),
        ("RecurrentPPO", "MlpLstmPolicy", "Pendulum-v1", {}),
    ],
)
def test_both_give_the_same_episodes(algorithm, policy, env, arguments):
    model = getattr(rondo_rl, algorithm)(policy, env, seed=0, **arguments).learn(128)
    returns, lengths = their_evaluation.evaluate_policy(
        model, their_env_util.make_vec_env(env, n_envs=3, seed=4), **EPISODES
    )
    assert len(set(returns)) > 1
    for make in (their_env_util.make_vec_env, make_vec_env):
        ours = evaluate_policy(model, make(env, n_envs=3, seed=4), **EPISODES)
        assert ours == (pytest.approx(returns), lengths)


def test_both_use_the_masks():
    def taxis():
        return their_env_util.make_vec_env(
            "Taxi-v4",
            n_envs=2,
            seed=0,
            wrapper_class=their_wrappers.ActionMasker,
            wrapper_kwargs={
                "action_mask_fn": lambda env: env.unwrapped.action_mask(env.unwrapped.s)
            },
        )

    model = rondo_rl.PPO("MlpPolicy", taxis(), n_steps=64, seed=0).learn(128)
    sampled = EPISODES | {"deterministic": False}
    scores = []
    for evaluate in (their_masked_evaluation.evaluate_policy, evaluate_policy):
        model.set_random_seed(1)
        scores.append(evaluate(model, taxis(), **sampled))
    assert scores[0] == scores[1]
    assert min(scores[0][0]) >= -200  # a forbidden pick-up costs 10, and any other step 1
    assert max(evaluate_policy(model, taxis(), use_masking=False, **sampled)[0]) < -200
