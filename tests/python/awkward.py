"""Environments whose copies are slow, endless, or not independent."""

import fcntl
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

WORLD = {}


class Guess(gymnasium.Env):
    """Pays for naming the side that it shows."""

    observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(2)

    def __init__(self, length=10):
        self.length = length

    def deal(self):
        self.side = side = int(self.np_random.integers(2))
        return np.eye(2, dtype=np.float32)[side]

    def pay(self, action):
        return float(action == self.side)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.deal(), {}

    def step(self, action):
        reward, self.steps = self.pay(action), self.steps + 1
        return self.deal(), reward, self.steps == self.length, False, {}


class Shared(Guess):
    side = property(lambda self: WORLD["side"], lambda self, side: WORLD.update(side=side))


class SharedAndCopied(Shared):
    rondo_state_bytes = 200

    def rondo_save(self):
        inner = self.np_random.bit_generator.state
        numbers = self.side, self.steps, *inner["state"].values(), inner["has_uint32"]
        return " ".join(map(str, (*numbers, inner["uinteger"]))).encode()

    def rondo_load(self, state):
        self.side, self.steps, value, increment, has, kept = map(int, state.split())
        self.np_random.bit_generator.state = {
            "bit_generator": "PCG64",
            "state": {"state": value, "inc": increment},
            "has_uint32": has,
            "uinteger": kept,
        }


class SharedAndUnseeded(Shared):
    def pay(self, action):
        return super().pay(action) + np.random.default_rng().random()


class Singleton(Guess):
    """It starts once in a process."""

    def __init__(self):
        assert WORLD.setdefault("owner", self) is self
        super().__init__()


class Filed(Guess):
    side = property(
        lambda self: int(Path("world").read_text()),
        lambda self, side: Path("world").write_text(str(side)),
    )


class Locked(Guess):
    def __init__(self):
        self.lock = open("lock", "w")  # noqa: SIM115
        fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        super().__init__()

    def close(self):
        self.lock.close()


class Lottery(Guess):
    """Each copy draws the same prizes, whatever the seed."""

    def __init__(self):
        super().__init__()
        self.own = np.random.default_rng(0)

    def reset(self, seed=None, options=None):
        self.prize = self.own.random()
        return super().reset(seed=seed)

    def pay(self, action):
        return self.prize


class Rerun(Guess):
    def reset(self, seed=None, options=None):
        return super().reset(seed=42)


class Slow(Guess):
    """Each process sleeps through its first steps, and its copies after the fourth start slowly."""

    rondo_isolate = False

    def __init__(self):
        WORLD["copies"] = WORLD.get("copies", 0) + 1
        super().__init__()
        time.sleep(0.25 if 4 < WORLD["copies"] < 20 else 0)

    def pay(self, action):
        WORLD["steps"] = WORLD.get("steps", 0) + 1
        time.sleep(0.25 if WORLD["steps"] < 14 else 0)
        return super().pay(action)
