"""The settings that the models go on with, on built-in environments."""

import shutil
import struct

import pytest
from rondo_rl import InputError, train

DQN = {
    "env.name": "cartpole",
    "env.history": 2,
    "run.shards": 1,
    "run.envs": 2,
    "eval.episodes": 0,
    "net.hidden": 8,
    "algo.n_step": 3,
    "algo.updates": 2,
    "replay.start": 0,
    "replay.capacity": 100,
    "replay.prioritized": True,
}


def dqn(run_dir, steps=160, **more):
    return train(settings=DQN | more, steps=steps, run_dir=run_dir)


def policy(run):
    return (run.path / "policy.safetensors").read_bytes()


def test_a_run_that_inherits_uses_the_replay_and_resumes_without_its_source():
    dqn("first")
    both = {"run.init_checkpoint": "first", "run.init_replay": "first"}
    whole = dqn("whole", **both, **{"run.horizon": 160})
    assert policy(whole) != policy(dqn("no-replay", **{"run.init_checkpoint": "first"}))
    with pytest.raises(InputError, match=r"run\.init_replay.*2 agents"):
        dqn("wider", **both, **{"run.envs": 3})
    with pytest.raises(InputError, match=r"run\.init_checkpoint: first does not fit"):
        dqn("other", **both, **{"net.activation": "tanh"})

    dqn("halves", 80, **both, **{"run.horizon": 160})
    shutil.rmtree("first")
    assert policy(train(run_dir="halves", steps=160)) == policy(whole)


def test_steps_before_shifts_tensorboards_steps():
    run = dqn("run", 16, **{"run.steps_before": 100})
    events = b"".join(path.read_bytes() for path in run.path.glob("events.out.tfevents.*"))
    steps = []
    while events:  # a length, a checksum, the event, a checksum; the step follows the time
        size = struct.unpack_from("<Q", events)[0]
        steps += [events[22]] if events[21] == 0x10 else []
        events = events[16 + size :]
    assert steps == [0, 101, 116]  # the version, the purge of later steps, and the metrics
