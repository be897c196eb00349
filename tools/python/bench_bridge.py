"""Times the bridge beside a plain Python loop: bench_bridge.py RONDO [ID [TURNS]]

Both play at random, and a turn counts the best of five short intervals, as `rondo bench` does.
The bridge seeds every episode, which costs Gymnasium time, so the loop is timed both ways.
An ID of the form MODULE:CLASS names a vector environment, which is timed beside its own loop.
"""

import importlib
import itertools
import statistics
import subprocess
import sys
import time

import gymnasium
import numpy as np

INTERVALS, INTERVAL_SECONDS, ACTIONS = 5, 0.05, 200
WIDTHS = 1, 4, 16, 64  # the rows of `rondo bench envs NAME`


def loop_rate(env_id: str, seeded: bool) -> float:
    env, seeds, best = gymnasium.make(env_id), itertools.count(), 0.0
    actions = [env.action_space.sample() for _ in range(ACTIONS)]
    env.reset(seed=next(seeds))
    for _ in range(INTERVALS):
        start, steps = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < INTERVAL_SECONDS:
            for action in actions:
                _, _, terminated, truncated, _ = env.step(action)
                if terminated or truncated:
                    env.reset(seed=next(seeds) if seeded else None)
            steps += ACTIONS
        best = max(best, steps / seconds)
    return best


def vector_rate(name: str, width: int) -> float:
    """For the autoreset mode NextStep. As in the bridge, a step that only resets does not count."""
    module, maker = name.split(":")
    envs, best = getattr(importlib.import_module(module), maker)(num_envs=width), 0.0
    actions = [envs.action_space.sample() for _ in range(ACTIONS)]
    envs.reset(seed=0)
    for _ in range(INTERVALS):
        start, endings = time.perf_counter(), []
        while (seconds := time.perf_counter() - start) < INTERVAL_SECONDS:
            endings += [envs.step(action)[2:4] for action in actions]
        best = max(best, np.count_nonzero(~np.any(endings, axis=1)) / seconds)
    return best


def bridge_rates(rondo: str, env_id: str) -> list[float]:
    command = [rondo, "bench", "envs", f"gym:{env_id}", "--python", sys.executable]
    return [float(row.split()[-1]) for row in subprocess.check_output(command).splitlines()]


def compare_vector(rondo: str, name: str, turn_count: int) -> None:
    turns = [
        ([vector_rate(name, width) for width in WIDTHS], bridge_rates(rondo, name))
        for _ in range(turn_count)
    ]
    for width, own, rate in zip(WIDTHS, *np.median(turns, axis=0), strict=True):
        print(f"{width:2} environments: {own:.0f} steps/s alone, {rate / own:.0%} in the bridge")


def main(rondo: str, env_id: str = "CartPole-v1", turn_count: str = "9") -> None:
    if ":" in env_id:
        return compare_vector(rondo, env_id, int(turn_count))
    turns = [
        (loop_rate(env_id, True), loop_rate(env_id, False), *bridge_rates(rondo, env_id))
        for _ in range(int(turn_count))
    ]
    seeded, unseeded, *bridged = (statistics.median(rates) for rates in zip(*turns, strict=True))
    print(f"loop: {seeded:.0f} steps/s with each episode seeded, {unseeded:.0f} seeded once")
    for width, rate in zip(WIDTHS, bridged, strict=True):
        shares = f"{rate / seeded:.0%} and {rate / unseeded:.0%} of those"
        print(f"bridge, {width:2} environments: {rate:.0f} steps/s, {shares}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
