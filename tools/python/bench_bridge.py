"""Times the bridge beside a plain Python loop: bench_bridge.py RONDO [ID]

Both play at random, and a turn counts the best of five short stretches, as `rondo bench` does.
The bridge seeds every episode, which costs Gymnasium time, so the loop is timed both ways.
"""

import itertools
import statistics
import subprocess
import sys
import time

import gymnasium

TURNS, STRETCHES, STRETCH_STEPS = 9, 5, 4000


def loop_rate(env_id: str, seeded: bool) -> float:
    env, seeds, best = gymnasium.make(env_id), itertools.count(), 0.0
    samples = [env.action_space.sample() for _ in range(STRETCH_STEPS)]
    actions = [sample if sample.shape else int(sample) for sample in samples]
    env.reset(seed=next(seeds))
    for _ in range(STRETCHES):
        start = time.perf_counter()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset(seed=next(seeds) if seeded else None)
        best = max(best, STRETCH_STEPS / (time.perf_counter() - start))
    return best


def bridge_rate(rondo: str, env_id: str) -> float:
    command = [rondo, "bench", "envs", f"gym:{env_id}", "--python", sys.executable]
    return float(subprocess.check_output(command).split()[-1])


def main(rondo: str, env_id: str = "CartPole-v1") -> None:
    turns = [
        (bridge_rate(rondo, env_id), loop_rate(env_id, True), loop_rate(env_id, False))
        for _ in range(TURNS)
    ]
    bridge, seeded, unseeded = (statistics.median(rates) for rates in zip(*turns, strict=True))
    print(f"bridge, 16 environments  {bridge:8.0f} steps/s")
    print(f"loop, seeded episodes    {seeded:8.0f} steps/s; the bridge has {bridge / seeded:.0%}")
    print(
        f"loop, seeded once        {unseeded:8.0f} steps/s; the bridge has {bridge / unseeded:.0%}"
    )


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
