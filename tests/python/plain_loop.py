"""Usage: plain_loop.py NAME DIARY

Plays the diary's seeds and actions in a plain loop, and checks that the bridge saw the same. It
shares no code with the bridge.
"""

import json
import sys

import gymnasium
import numpy as np
import samples


def frames_of(name, seen):
    if name == "FrozenLake-v1":
        return [np.eye(16)[seen]]
    if name != "Nested":
        return [np.float32(seen)]
    (first, second), inner = seen["b"]
    return [
        np.eye(4)[seen["a cell"] - 7],
        [*np.eye(2)[first - 1], *np.eye(3)[second + 1]],
        inner["c"],
        seen["flags"],
        np.moveaxis(seen["image"], 0, -1),
        seen["level"],
    ]


ACTIONS = {
    "Walk": lambda numbers: int(numbers[0]) - 1,
    "Nested": lambda numbers: np.array(numbers, int) + [5, -1],
    "Steered": lambda numbers: np.clip(numbers, -0.1, 0.1).reshape(2, 1),
    "Geared": lambda numbers: np.int8(numbers) - 1,
    "Pendulum-v1": np.float32,
}


def check(name, env, entry):
    if "seed" in entry:
        seen, info = env.reset(seed=entry["seed"] % 2**31)
        reward, terminated, truncated = 0, False, False
    else:
        action = ACTIONS.get(name, lambda numbers: int(numbers[0]))(entry["action"])
        seen, reward, terminated, truncated, info = env.step(action)
    assert entry["status"] == (2 if terminated else 3 if truncated else 1)
    assert entry["reward"] == float(np.float32(reward))
    frames = [np.ravel(frame).tolist() for frame in frames_of(name, seen)]
    assert entry["frames"] == frames, (entry, frames)
    if name in ("Nested", "Geared") and not terminated:
        mask = np.concatenate(info["action_mask"]) if info else env.action_masks()
        assert entry["mask"] == mask.tolist()
    if name == "Nested" and (terminated or truncated):
        assert entry["metrics"] == [info["steps"], info.get("late")]
    return terminated or truncated


def main(name, diary):
    envs, endings = {}, 0
    with open(diary) as lines:
        for entry in map(json.loads, lines):
            if entry["env"] not in envs:
                envs[entry["env"]] = getattr(samples, name, lambda: gymnasium.make(name))()
            endings += check(name, envs[entry["env"]], entry)
    assert endings >= 3
    print("the same")


main(*sys.argv[1:])
