"""Times `import rondo_rl` and one `predict`.

make python-package && PYTHONPATH=build/python python tools/python/bench_package.py
"""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from typing import Any

import numpy as np

REPEATS, CALLS = 9, 5000
TIMED = """
import time
wall, cpu = time.perf_counter(), time.thread_time()
{}
print(time.perf_counter() - wall, time.thread_time() - cpu)
"""
IMPORTS = ("import rondo_rl", "import rondo_rl; rondo_rl.PPO", "import gymnasium")


def import_seconds(code: str, cache: str) -> Any:
    """Wall and CPU time, with bytecode as after `pip install`. The first run writes it."""
    env = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", TIMED.format(code)]
    times = [subprocess.check_output(command, env=env).split() for _ in range(1 + REPEATS)]
    return np.median(np.array(times[1:], float), axis=0)


def predict_seconds(policy: Any, deterministic: bool) -> float:
    observation = np.full(policy.observation_space.shape, 0.1, np.float32)
    call = functools.partial(policy.predict, observation, deterministic=deterministic)
    return statistics.median(timeit.repeat(call, number=CALLS, repeat=REPEATS)) / CALLS


def main() -> None:
    del sys.path[0]  # this folder has the package's sources, without its programs
    from rondo_rl import Policy, native

    for preset in ("cartpole-ppo", "pendulum-ppo"):
        with tempfile.TemporaryDirectory() as run:
            native.rondo("train", preset, "net.hidden=64,64", "run.steps=1", "--run-dir", run)
            policy = Policy.load(run)
        greedy, sampled = (predict_seconds(policy, flag) * 1e6 for flag in (True, False))
        print(f"predict, {preset}, 64x64: {greedy:.1f} us greedy, {sampled:.1f} us sampled")
    with tempfile.TemporaryDirectory() as cache:
        for code in IMPORTS:
            wall, cpu = import_seconds(code, cache)
            print(f"{code}: {wall:.3f} s, of which {cpu:.3f} s on the CPU")


if __name__ == "__main__":
    main()
