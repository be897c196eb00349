import copy
import functools
import json
import pickle
import re
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces
from policy_envs import (
    CASES,
    SHORT_PPO,
    STEPS,
    Flags,
    Noise,
    batch_of,
    play,
    rondo,
    run_of,
    trained,
)
from rondo_bridge import stored_spaces, wrappers
from rondo_bridge.spaces import Actions, fields_of
from rondo_rl.errors import InputError
from rondo_rl.policy import Policy

ROOT = Path(__file__).parents[2]
OLD_RUNS = ROOT / "tests/compatibility/releases/0.1.0/runs"


def old(name):
    return Policy.load(OLD_RUNS / name)


def greedy(policy):
    return functools.partial(policy.predict, deterministic=True)


def evaluation_seed(episode, seed=1):
    """rng_bits(seed, RNG_TEST_EPISODE, episode, 0), of which the bridge takes 31 bits."""

    def mix(x):
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            x = (x ^ x >> shift) * factor % 2**64
        return x ^ x >> 31

    key = mix(seed)
    for index in (4, episode, 0):
        key = mix((key + (index + 1) * 0x9E3779B97F4A7C15) % 2**64)
    return key % 2**31


@pytest.mark.parametrize("name", CASES)
def test_returns_are_those_of_rondo_eval(name):
    env, policy = CASES[name][0](), Policy.load(run_of(name))
    assert policy.observation_space == env.observation_space
    assert policy.action_space == env.action_space
    words = ("--episodes", 6, "--threads", 1, "--json", "--python", sys.executable)
    scores = json.loads(rondo("eval", run_of(name), *words))
    episodes = [play(env, evaluation_seed(i), greedy(policy)) for i in range(6)]
    returns = [total for total, _ in episodes]
    wanted = [scores[f"{kind}_return"] for kind in ("min", "mean", "max")]
    assert [min(returns), np.mean(returns), max(returns)] == pytest.approx(wanted, rel=1e-6)
    actions = np.array([action for _, seen in episodes for _, action in seen])
    assert actions.shape[1:] == env.action_space.shape and actions.dtype == env.action_space.dtype
    assert len(np.unique(actions, axis=0)) > 2


@pytest.mark.parametrize("name", CASES)
def test_rows_of_a_batch_act_alone_and_start_at_different_times(name):
    env, policy = CASES[name][0](), Policy.load(run_of(name))
    first, second = (play(env, seed, greedy(policy))[1] for seed in (1, 2))
    rows, state = [first + second[:5], second[:5] + first], None
    for step, pair in enumerate(zip(*rows, strict=True)):
        observations = batch_of(env.observation_space, [observation for observation, _ in pair])
        actions, state = greedy(policy)(observations, state, np.array([step == STEPS, step == 5]))
        assert np.array_equal(actions, [action for _, action in pair])


@pytest.mark.parametrize("name", CASES)
def test_the_manuals_onnx_example_agrees(name):
    act = runpy.run_path(str(ROOT / "docs/examples/onnx_gymnasium.py"))["act"]
    rondo("export", run_of(name), "--onnx", Path("model.onnx").absolute())
    session = onnxruntime.InferenceSession("model.onnx")
    env, policy = CASES[name][0](), Policy.load(run_of(name))
    for seed in range(3):
        episode = {}
        for observation, action in play(env, seed, greedy(policy))[1]:
            found = act(session, observation, episode)
            assert found.dtype == action.dtype and found.shape == action.shape
            np.testing.assert_allclose(found, action, atol=1e-5)


@pytest.mark.parametrize("run", sorted(path.parent.name for path in OLD_RUNS.glob("*/best.*")))
def test_policies_of_0_1_0_act_on_their_fields(run):
    policy = old(run)
    policy.observation_space.seed(0)
    observation = policy.observation_space.sample()
    masks = np.ones(policy.action_space.n) if run in ("dqn-uav", "impala-coverage") else None
    action, state = policy.predict(observation, action_masks=masks)
    assert policy.action_space.contains(action)
    assert policy.action_space.contains(policy.predict(observation, state, action_masks=masks)[0])


def test_a_built_in_cartpole_policy_plays_gymnasiums():
    policy = Policy.load(trained("cartpole-ppo run.steps=10000 eval.episodes=0"))
    env = gymnasium.make("CartPole-v1", max_episode_steps=60)  # at random, it lasts about 22
    observation, terminated, truncated = env.reset(seed=0)[0], False, False
    while not terminated and not truncated:
        action, state = greedy(policy)(observation)
        observation, _, terminated, truncated, _ = env.step(action)
    assert truncated and state is None
    assert action.shape == () and action.dtype == np.int64 and {action: 1}
    assert greedy(policy)([observation])[0].shape == (1,)


def test_samples_follow_the_softmax_and_the_seed():
    run = trained("cartpole-ppo run.steps=10000 eval.episodes=0")
    rondo("export", run, "--onnx", Path("model.onnx").absolute())
    observations = np.full((20000, 4), 0.05, np.float32)
    logits = onnxruntime.InferenceSession("model.onnx").run(None, {"state": observations[:1]})[1][0]
    policy = Policy.load(run)
    policy.seed(5)
    first, second = (policy.predict(observations)[0] for _ in range(2))
    assert first.mean() == pytest.approx(1 / (1 + np.exp(logits[0] - logits[1])), abs=0.012)
    assert not np.array_equal(first, second)
    policy.seed(5)
    assert np.array_equal(policy.predict(observations)[0], first)
    policy.seed(6)
    assert not np.array_equal(policy.predict(observations)[0], first)


def test_dqn_explores_at_the_rate_in_its_file():
    policy = Policy.load(trained("cartpole-dqn run.steps=1200 algo.updates=1 algo.epsilon_end=0.4"))
    assert policy.exploration_rate == pytest.approx(0.4)
    observations = np.zeros((20000, 4))
    best = greedy(policy)(observations)[0]
    assert (policy.predict(observations)[0] != best).mean() == pytest.approx(0.2, abs=0.012)
    policy.exploration_rate = 0
    assert np.array_equal(policy.predict(observations)[0], best)
    assert old("dqn-cartpole").exploration_rate == 0.05


@pytest.mark.parametrize(
    ("run", "samples"), [("td3-reacher", False), ("sac-swingup", True), ("ppo-pendulum", True)]
)
def test_only_td3_is_always_deterministic(run, samples):
    policy = old(run)
    observations = np.zeros((200, *policy.observation_space.shape))
    actions = policy.predict(observations)[0]
    assert np.array_equal(actions, greedy(policy)(observations)[0]) != samples
    assert all(policy.action_space.contains(action) for action in actions)


def test_action_masks_bind_any_discrete_policy_for_one_call():
    policy, observations = old("impala-acrobot"), np.zeros((3, 6))
    free = greedy(policy)(observations)[0]
    for deterministic in (False, True):
        masked = policy.predict(observations, None, None, deterministic, np.eye(3, dtype=bool))
        assert masked[0].tolist() == [0, 1, 2]
    assert np.array_equal(greedy(policy)(observations)[0], free)
    assert policy.predict(observations[0], action_masks=[-np.inf, 0, -np.inf])[0] == 1
    observation = CASES["Nested"][0]().reset(seed=0)[0]
    parts = (np.array([0, 0, 1]), np.array([0, 1, 0, 0]))
    action = Policy.load(run_of("Nested")).predict(observation, action_masks=parts)[0]
    assert action.tolist() == [1, 11]


@pytest.mark.parametrize(
    ("changes", "arguments", "cause"),
    [
        ({"camera": np.zeros((8, 9, 3))}, {}, r"\['camera'\] has the shape \(8, 9, 3\)"),
        ({"camera": np.zeros((2, 3, 8, 9))}, {}, "is a batch of 2, but .* is single"),
        ({"camera": np.full((3, 8, 9), 0.5)}, {}, "holds 0.5"),
        ({"camera": np.full((3, 8, 9), 300)}, {}, "holds 300"),
        ({"count": np.nan}, {}, "'count' holds a NaN"),
        ({"count": np.inf}, {}, "'count' holds a NaN, an infinity"),
        ({"count": "one"}, {}, "must be numbers"),
        ({"arm": ()}, {}, r"lacks \['arm'\]\[0\]"),
        ({"dials": [[0, 0], [0, 5]]}, {}, "outside"),
        ({}, {"action_masks": [1, 1]}, "each of 7 choices"),
        ({}, {"action_masks": ["a"] * 7}, "must be flags"),
        ({}, {"action_masks": [1, 1, 1, 0, 0, 0, 0]}, "allows no action"),
        ({}, {"state": (np.zeros((1, 16)),)}, "state must be"),
        ({}, {"episode_start": [True, False]}, "episode_start must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, arguments, cause):
    policy, observation = Policy.load(run_of("Nested")), CASES["Nested"][0]().reset(seed=0)[0]
    before = greedy(policy)(observation)
    with pytest.raises(InputError, match=cause):
        policy.predict(observation | changes, **arguments)
    np.testing.assert_equal(greedy(policy)(observation), before)


def test_a_bad_state_or_mask_is_refused():
    policy = Policy.load(trained(f"recall {SHORT_PPO}"))
    observation = np.zeros(policy.observation_space.shape)
    with pytest.raises(InputError, match="state holds a NaN"):
        policy.predict(observation, (policy.predict(observation)[1][0] * np.nan,))
    with pytest.raises(InputError, match="continuous actions take no action_masks"):
        old("ppo-pendulum").predict(np.zeros(3), action_masks=[1])


def test_damaged_files_are_refused():
    data = Policy.load(run_of("Nested")).to_bytes()
    start = data.replace(b"[-1,10]", b"[-1,11]")
    assert start != data
    for damaged in (b"", data[:-1], data[:-1] + b"\x01", start, pickle.dumps(1)):
        Path("file").write_bytes(damaged)
        with pytest.raises(InputError, match=r"^file: "):
            Policy.load("file")
    with pytest.raises(InputError, match=r"policy\.safetensors: No such file"):
        Policy.load(".")


def test_stored_spaces_must_fit_the_network_even_without_their_checksum():
    data = Policy.load(run_of("Nested")).to_bytes().replace(b"extra_xxh3", b"extra_xxh4")
    with pytest.raises(InputError, match="do not fit the field camera"):
        Policy.from_bytes(data.replace(b"[3,8,9]", b"[3,8,8]"))


def test_copies_go_on_with_the_same_draws():
    policy, observations = old("dqn-cartpole"), np.zeros((100, 4))
    policy.seed(3)
    policy.exploration_rate = 0.9
    policy.predict(observations)
    copies = [copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))]
    wanted = policy.predict(observations)[0]
    assert all(np.array_equal(other.predict(observations)[0], wanted) for other in copies)


def test_threads_share_a_policy():
    predict, random = greedy(old("ppo-pendulum")), np.random.default_rng(0)
    batches = [random.normal(size=(500 + i // 100, 3)) for i in range(300)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(predict, batches))
    np.testing.assert_equal(found, [predict(batch) for batch in batches])


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(np.float32([[0, -np.inf]] * 3), np.float32([[0.1], [2], [np.inf]]).repeat(2, 1)),
        spaces.Box(np.iinfo(np.int64).min, np.iinfo(np.int64).max, (2,), np.int64),
        spaces.Box(0, 1, (2, 2), np.bool_),
        spaces.MultiBinary(3),
        spaces.MultiDiscrete([3, 3], np.int8),
        spaces.Dict([("z", spaces.Discrete(2)), ((1, "é"), spaces.Tuple([spaces.Discrete(3)]))]),
    ],
)
def test_spaces_survive_json(space):
    text = json.dumps(stored_spaces.to_json(space), default=stored_spaces.plain, allow_nan=False)
    found = stored_spaces.from_json(json.loads(text))
    assert found == space and repr(found) == repr(space)


def stored(env):
    env = wrappers.adapt(env, True, False)
    text = stored_spaces.record(env, fields_of(env), Actions(env.action_space))
    assert len(text) <= stored_spaces.MAX_BYTES
    return json.loads(text)


def test_very_many_different_bounds_are_stored_as_their_extremes():
    high = np.linspace(1, 2, 100_000, dtype=np.float32)
    found = stored(Noise(spaces.Box(-high, high), spaces.Discrete(2)))["observation"]
    assert stored_spaces.from_json(found) == spaces.Box(-2, 2, high.shape)


def test_a_mask_that_a_wrapper_drops_must_be_given():
    env = gymnasium.wrappers.FilterObservation(Flags(), ["a", "x"])
    assert stored(env)["mask"]["parts"] == []
    data = Policy.load(run_of("wrapped")).to_bytes().replace(b"extra_xxh3", b"extra_xxh4")
    parts = re.search(rb'parts[\\"]+:\[(.*?\]\})', data)[1]
    policy = Policy.from_bytes(data.replace(parts, b" " * len(parts)))
    observation = CASES["wrapped"][0]().reset(seed=0)[0]
    with pytest.raises(InputError, match="give action_masks"):
        policy.predict(observation)
    assert policy.predict(observation, action_masks=[1, 0, 0, 0, 0])[0] == -2
