"""Environments with awkward spaces, whose return changes with any one action, and their runs."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from rondo_rl import native

STEPS = 12
RUNS = tempfile.TemporaryDirectory()
TINY = "run.steps=1 run.shards=1 run.envs=1 eval.episodes=0"
SHORT_PPO = f"{TINY} run.rollout=8 algo.batch=8 algo.epochs=1"


class Noise(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def observe(self):
        return self.observation_space.sample()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.count = 0
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.count += 1
        numbers = np.ravel(action).astype(np.float64)
        reward = float(numbers @ self.np_random.uniform(1, 2, numbers.size))
        return self.observe(), reward, self.count == STEPS, False, {}


class Nested(Noise):
    rondo_history = {"camera": 3, "arm_0": 2}  # noqa: RUF012

    def __init__(self):
        arm = [
            spaces.Box(np.array([-1.0, -np.inf]), np.array([2.0, np.inf]), dtype=np.float64),
            spaces.Discrete(4, start=-2),
            spaces.Dict({7: spaces.MultiBinary((2, 2))}),
        ]
        parts = [
            ("camera", spaces.Box(0, 255, (3, 8, 9), np.uint8)),
            ("arm", spaces.Tuple(arm)),
            ("dials", spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [-1, 5]])),
            ("action_mask", spaces.Box(-np.inf, 0, (7,))),
            ("count", spaces.Box(-3, 3, (), np.int16)),
        ]
        super().__init__(spaces.Dict(parts), spaces.MultiDiscrete([3, 4], start=[-1, 10]))

    def observe(self):
        mask = np.zeros(7, np.float32)
        mask[self.np_random.integers([0, 3], [3, 7])] = -np.inf
        return super().observe() | {"action_mask": mask}


class Flags(Noise):
    def __init__(self):
        parts = {
            "a": spaces.Discrete(3),
            "mask": spaces.MultiBinary(5),
            "x": spaces.Box(-9, 9, (2,)),
        }
        super().__init__(spaces.Dict(parts), spaces.Box(-2, 2, (1, 1), np.int8))

    def observe(self):
        return super().observe() | {"mask": self.np_random.permutation(np.int8([1, 1, 1, 0, 0]))}


def wrapped():
    flat = gymnasium.wrappers.FlattenObservation(Flags())
    return gymnasium.wrappers.FrameStackObservation(flat, 2)


def stacked():
    action = spaces.Box(np.array([[0.1, -3], [-1, 0]]), 0.7, dtype=np.float64)
    env = Noise(spaces.Box(0, 200, (3, 6, 7), np.uint8), action)
    return gymnasium.wrappers.FrameStackObservation(env, 2)


CASES = {
    "Nested": (Nested, "net.recurrent=lstm 8"),
    "wrapped": (wrapped, "env.history=2"),
    "stacked": (stacked, "algo.normalize_observations=true"),
}


def rondo(*words):
    """Python finds this module, and the notes of allowed code stay with the runs."""
    env = os.environ | {"XDG_STATE_HOME": f"{RUNS.name}/state", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [native.program("rondo"), *map(str, words)]
    done = subprocess.run(
        command, cwd=Path(__file__).parent, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@functools.cache
def trained(words, *more):
    run = Path(tempfile.mkdtemp(dir=RUNS.name)) / "run"
    rondo("train", *words.split(), *more, "--run-dir", run)
    return run


def run_of(name):
    words = (
        f"ppo {SHORT_PPO} net.hidden=16 env.name=gym:policy_envs:{name} --python {sys.executable}"
    )
    return trained(words, CASES[name][1])


def play(env, seed, predict):
    """An episode's return, with its observations and actions."""
    observation, state, total, seen = env.reset(seed=seed)[0], None, 0.0, []
    for _ in range(STEPS):
        action, state = predict(observation, state)
        seen.append((observation, action))
        observation, reward, *_ = env.step(action)
        total += reward
    return total, seen


def batch_of(space, observations):
    empty = gymnasium.vector.utils.create_empty_array(space, len(observations))
    return gymnasium.vector.utils.concatenate(space, observations, empty)
