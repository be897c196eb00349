import gymnasium as gym
import numpy as np
import pytest
from rondo_rl import InputError
from rondo_rl.common.evaluation import evaluate_policy
from rondo_rl.common.monitor import Monitor
from rondo_rl.common.vec_env import DummyVecEnv, VecMonitor
from rondo_rl.common.wrappers import ActionMasker


class Countdown(gym.Env):
    """Pays the action. Only the number of steps left, modulo 3, is allowed."""

    observation_space = gym.spaces.Box(0, 9, (1,), np.float32)
    action_space = gym.spaces.Discrete(3)

    def __init__(self, length):
        self.length = length

    def reset(self, seed=None, options=None):
        self.left = self.length
        return np.float32([0]), self.info()

    def step(self, action):
        self.left -= 1
        return np.float32([0]), float(action), self.left == 0, False, self.info()

    def info(self):
        return {"action_mask": np.arange(3) == self.left % 3}


class Ones:
    def predict(self, observation, state, episode_start, deterministic):
        return np.ones(len(observation), int), None


class Allowed:
    def predict(self, observation, state, episode_start, deterministic, action_masks=None):
        return action_masks.argmax(axis=1), None


class Counting:
    """Acts with the number of steps that the episode has had."""

    def predict(self, observation, state, episode_start, deterministic):
        state = np.where(episode_start, 0, 0 if state is None else state + 1)
        return state, state


def countdowns(*lengths):
    return DummyVecEnv([lambda length=length: Countdown(length) for length in lengths])


def returns_of(model, env, episodes):
    return sorted(evaluate_policy(model, env, episodes, return_episode_rewards=True)[0])


def test_short_episodes_are_not_favoured():
    assert returns_of(Ones(), countdowns(1, 9), 5) == [1, 1, 9, 9, 9]
    assert evaluate_policy(Ones(), countdowns(1, 9), 4) == (5, 4)


def test_the_state_is_carried_and_cleared():
    assert returns_of(Counting(), countdowns(2, 3), 4) == [1, 1, 3, 3]


def test_masks_come_from_each_step_and_each_reset():
    assert returns_of(Allowed(), countdowns(2, 4), 4) == [3, 3, 4, 4]


def test_the_method_comes_before_the_info_as_in_training():
    assert returns_of(Allowed(), ActionMasker(Countdown(4), lambda env: [0, 0, 1]), 1) == [8]


def test_a_monitor_scores_from_under_the_wrappers():
    def scaled(env):
        return gym.wrappers.TransformReward(env, lambda reward: 10 * reward)

    assert returns_of(Ones(), scaled(Countdown(2)), 1) == [20]
    assert returns_of(Ones(), scaled(Monitor(Countdown(2))), 1) == [2]
    assert returns_of(Ones(), VecMonitor(countdowns(2)), 1) == [2]


def test_bad_arguments_and_low_scores_are_refused():
    with pytest.raises(AssertionError, match="2.00, is not above 2.00"):
        evaluate_policy(Ones(), Countdown(2), reward_threshold=2)
    with pytest.raises(InputError, match="n_eval_episodes"):
        evaluate_policy(Ones(), Countdown(2), 0)
    with pytest.raises(InputError, match="'CartPole-v1'"):
        evaluate_policy(Ones(), "CartPole-v1")
