"""Record Gymnasium's trajectories for tests/unit/env/test_classic.c.

Usage: python tests/reference/reference_envs.py tests/data/envs

A file holds episodes. Each is a line with its starting state, and then intervals of steps:

    start COUNT VALUE...
    steps COUNT ACTION... STATUS SUM_OF_REWARDS LAST_OBSERVATION...
"""

import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

Policy = Callable[[list[float], random.Random], float]

INTERVAL = 20


def uniform_choice(count: int) -> Policy:
    return lambda _, rng: rng.randrange(count)


def balance_pole(seen: list[float], _: random.Random) -> float:
    position, velocity, angle, spin = seen
    return int(0.05 * position + 0.2 * velocity + 3 * angle + spin > 0)


def ignore_track(seen: list[float], _: random.Random) -> float:
    """Keep the pole leaning a little, so that the cart runs off the end."""
    return int(3 * (seen[2] - 0.05) + seen[3] > 0)


def pump_acrobot(seen: list[float], _: random.Random) -> float:
    return 2 if seen[5] > 0 else 0


def random_torque(_: list[float], rng: random.Random) -> float:
    """Beyond the bounds at times, and exact in single precision."""
    return rng.randrange(-24, 25) / 8


def pump_pendulum(seen: list[float], _: random.Random) -> float:
    return 2 if seen[2] > 0 else -2


# A policy, and a starting state where a seeded reset will not do.
EPISODES: dict[str, list[tuple[Policy, list[float] | None]]] = {
    "CartPole-v1": [
        (uniform_choice(2), None),
        (uniform_choice(2), None),
        (balance_pole, None),
        (ignore_track, None),
    ],
    "Acrobot-v1": [
        (uniform_choice(3), None),
        (pump_acrobot, None),
        (uniform_choice(3), [0.0, 1.0, 12.5, -28.0]),  # past the limits of speed
        (uniform_choice(3), [0.5, -2.0, -12.0, -28.0]),
    ],
    "Pendulum-v1": [(random_torque, None), (pump_pendulum, None)],
}


def record(name: str, seed: int, policy: Policy, start: list[float] | None) -> Iterator[str]:
    env = gymnasium.make(name)
    observation, _ = env.reset(seed=seed)
    physics: Any = env.unwrapped
    physics.state = np.array(start or physics.state, dtype=np.float64)
    yield f"start {len(physics.state)} " + " ".join(repr(float(x)) for x in physics.state)

    rng = random.Random(seed)
    discrete = isinstance(env.action_space, gymnasium.spaces.Discrete)
    status = "acts"
    while status == "acts":
        actions: list[float] = []
        rewards = 0.0
        while status == "acts" and len(actions) < INTERVAL:
            actions.append(policy(observation.tolist(), rng))
            # In double, because NumPy would round the products of a single-precision torque.
            action = actions[-1] if discrete else np.array(actions[-1:], dtype=np.float64)
            observation, reward, terminated, truncated, _ = env.step(action)
            rewards += float(reward)
            status = "terminated" if terminated else "truncated" if truncated else "acts"
        words = ["steps", len(actions), *actions, status, f"{rewards:.9g}", *observation]
        yield " ".join(map(str, words))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for name, episodes in EPISODES.items():
        lines = [f"gymnasium {gymnasium.__version__}"]
        for seed, (policy, start) in enumerate(episodes):
            lines += record(name, seed, policy, start)
        (Path(sys.argv[1]) / f"{name}.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
