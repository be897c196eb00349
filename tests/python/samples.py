"""Environments for the tests of the bridge."""

import os
import random
import subprocess
import time

import gymnasium
import numpy as np
from gymnasium import spaces

DRAWN_ON_IMPORT = random.random()


class Walk(gymnasium.Env):
    """Random observations, and rewards that depend on the action's every part."""

    metadata = {"render_modes": ["rgb_array"]}
    observation_space = spaces.Box(-9, 9, (2,), np.float64)
    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, length=30, label="", PAY=1.0):
        self.length, self.pay = length, PAY

    def observe(self):
        self.observation_space.seed(int(self.np_random.integers(1 << 30)))
        return self.observation_space.sample()

    def inform(self):
        return {}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), self.inform()

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps += 1
        reward = self.pay * np.dot(np.ravel(action), np.arange(np.size(action)) + 1)
        ended = self.length == 30 and self.np_random.random() < 0.05
        return self.observe(), reward, ended, self.steps >= self.length, self.inform()

    def render(self):
        assert self.render_mode == "rgb_array"
        image = np.zeros((4, 4, 3), np.uint8)
        image[0, 0], image[2:, 2:] = (200, 100, 40), (1, 2, 3)
        return image


class Quick(Walk):
    def observe(self):
        return self.np_random.random(2)


class Nested(Walk):
    observation_space = spaces.Dict(
        {
            "a cell": spaces.Discrete(4, start=7),
            "b": spaces.Tuple(
                (spaces.MultiDiscrete([2, 3], start=[1, -1]), spaces.Dict(c=spaces.MultiBinary(3)))
            ),
            "flags": spaces.Box(0, 1, (2, 2), bool),
            "image": spaces.Box(0, 255, (3, 5, 6), np.uint8),
            "level": spaces.Box(-500, 500, (), np.int16),
        }
    )
    action_space = spaces.MultiDiscrete([2, 3], start=[5, -1])
    rondo_history = {"image": 3}
    rondo_figures = ("steps", "late")

    def inform(self):
        masks = ([1, self.steps % 2], [self.steps % 3 > 0, True, False])
        late = {"late": 0.5} if self.steps > 12 else {}
        return {"action_mask": masks, "steps": self.steps} | late


class Steered(Quick):
    action_space = spaces.Box(-0.1, 0.1, (2, 1), np.float64)


class Wide(Quick):
    action_space = spaces.Box(-1, 1, (64,))


class Geared(Quick):
    action_space = spaces.Box(-1, 2, (2,), np.int8)

    def action_masks(self):
        return np.arange(8) != self.steps % 8


class Copied(Quick):
    """It carries `total` from episode to episode, so no replay could restore it."""

    rondo_state_bytes, total = 16, 0

    def observe(self):
        return np.array([self.total % 7, self.steps % 9.0])

    def step(self, action):
        self.steps, self.total = self.steps + 1, self.total + action + 2
        return self.observe(), float(action), False, False, {}

    def rondo_save(self):
        return np.array([self.steps, self.total], "<i8").tobytes()

    def rondo_load(self, state):
        self.steps, self.total = np.frombuffer(state, "<i8").tolist()


gymnasium.register("Copied-v0", Copied, max_episode_steps=11)


class Forgetful(Copied):
    def rondo_load(self, state):
        pass


class Unseeded(Quick):
    def observe(self):
        return np.array([random.random(), 0])


class GloballySeeded(Unseeded):
    def reset(self, seed=None, options=None):
        random.seed(seed)
        return super().reset(seed=seed)


class Imported(Quick):
    def observe(self):
        return np.array([DRAWN_ON_IMPORT, 0])


class Drifting(Quick):
    """Repeatable for longer than the bridge tries it."""

    def observe(self):
        return np.array([random.random() if self.steps > 300 else 0, 0])


class Stalling(Quick):
    """Hangs later than the bridge tries it."""

    def observe(self):
        if self.steps == 300:
            time.sleep(1000)
        return super().observe()


def stalling(length):
    return gymnasium.wrappers.TimeLimit(Stalling(length), length)


class Troubled(Quick):
    """Prints, and at each step looks for a file that orders a mishap."""

    def step(self, action):
        if self.steps == 3:
            print("a print")
            os.write(1, b"a write\n")
        for mishap in ("raise", "hang", "fork"):
            if os.path.exists(mishap):
                getattr(self, f"do_{mishap}")()
        return super().step(action)

    def do_raise(self):
        raise ValueError("the wheels\ncame off")

    def do_hang(self):
        os.rename("hang", "hung")
        time.sleep(1000)

    def do_fork(self):
        with open("fork", "w") as file:
            file.write(f"{os.getpid()} {subprocess.Popen(['sleep', '1000']).pid}")
        os.rename("fork", "forked")
        sum(range(1 << 60))  # holds the interpreter's lock


def with_spaces(observation=None, action=None):
    odd = {
        1: spaces.Dict(note=spaces.Text(5)),
        2: spaces.Tuple([spaces.Discrete(2)] * 17),
        3: spaces.Box(-np.inf, np.inf, (1,)),
        4: spaces.Box(0, 1, (5,)),
    }
    env = Quick()
    env.observation_space = odd.get(observation, env.observation_space)
    env.action_space = odd.get(action, env.action_space)
    return env


def needs_a_package():
    import no_such_package  # noqa: F401


def not_an_env():
    return 7
