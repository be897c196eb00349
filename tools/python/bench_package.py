"""Times `import rondo_rl` and one `predict`.

make python-package && PYTHONPATH=build/python python tools/python/bench_package.py
"""

import functools
import statistics
import subprocess
import sys
import tempfile
import timeit

import numpy as np
from rondo_rl import native
from rondo_rl.policy import Policy

REPEATS, CALLS = 9, 5000
IMPORT = """
import time
start = time.perf_counter()
import rondo_rl
rondo_rl.PPO
print(time.perf_counter() - start)
"""


def import_seconds() -> float:
    command = [sys.executable, "-c", IMPORT]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(REPEATS))


def predict_seconds(policy: Policy, deterministic: bool) -> float:
    observation = np.full(policy.observation_space.shape, 0.1, np.float32)
    call = functools.partial(policy.predict, observation, deterministic=deterministic)
    return statistics.median(timeit.repeat(call, number=CALLS, repeat=REPEATS)) / CALLS


def main() -> None:
    for preset in ("cartpole-ppo", "pendulum-ppo"):
        with tempfile.TemporaryDirectory() as run:
            native.rondo("train", preset, "net.hidden=64,64", "run.steps=1", "--run-dir", run)
            policy = Policy.load(run)
        greedy, sampled = (predict_seconds(policy, flag) * 1e6 for flag in (True, False))
        print(f"predict, {preset}, 64x64: {greedy:.1f} us greedy, {sampled:.1f} us sampled")
    print(f"import rondo_rl; rondo_rl.PPO: {import_seconds():.3f} s")


if __name__ == "__main__":
    main()
