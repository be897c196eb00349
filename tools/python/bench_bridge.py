"""Times the bridge beside a plain Python loop: bench_bridge.py RONDO [ID [TURNS]]

Both play at random, and a turn counts the best of five short intervals, as `rondo bench` does.
The bridge seeds every episode, which costs Gymnasium time, so the loop is timed both ways.
"""

import itertools
import statistics
import subprocess
import sys
import time

import gymnasium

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


def bridge_rates(rondo: str, env_id: str) -> list[float]:
    command = [rondo, "bench", "envs", f"gym:{env_id}", "--python", sys.executable]
    return [float(row.split()[-1]) for row in subprocess.check_output(command).splitlines()]


def main(rondo: str, env_id: str = "CartPole-v1", turn_count: str = "9") -> None:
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
