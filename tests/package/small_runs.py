"""Runs of a few rounds, and ways to look at them."""

import os
import time
from pathlib import Path

import rondo_rl

ENVS, ROUND = 4, 32
SMALL = {
    "run.shards": 2,
    "run.envs": 2,
    "run.rollout": 8,
    "run.threads": 1,
    "net.hidden": [8],
    "eval.every": 2 * ROUND,
    "eval.episodes": 2,
}


def train(rounds=8, settings=None, preset="ppo", **arguments):
    own = {} if "env" in arguments else {"env.name": "cartpole"}
    chosen = {**SMALL, **own, **(settings or {})}
    return rondo_rl.train(preset, settings=chosen, steps=rounds * ROUND, **arguments)


def results(run):
    """All that must not depend on timing."""
    names = ["policy.safetensors", "best.safetensors", "episodes.jsonl", "evaluations.jsonl"]
    return [(Path(run) / name).read_bytes() for name in names]


def processes_here():
    """The others whose directory is this test's."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            if link.readlink() == Path.cwd() and int(link.parent.name) != os.getpid():
                found.append(int(link.parent.name))
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
