"""The start-up check of a vector environment: whether one can serve a whole shard, and whether each
of its episodes can have a seed of its own."""

import contextlib
import copy
from collections import deque
from dataclasses import dataclass
from typing import Any

import gymnasium
from gymnasium.utils.env_checker import data_equivalence

from rondo_bridge import Refusal, copies, link, makers
from rondo_bridge.first_row import FirstRow
from rondo_bridge.lockstep import LISTED, PACKED, SAME_STEP, UNSEEDED, Lockstep
from rondo_bridge.player import Player

STEPS, CUTS = 100, (3, 8)  # for each of two rows; its first episode is cut short
RESIZE = "let the function take num_envs"


@dataclass
class Event:
    """A reset if it has a seed, and otherwise a step."""

    observation: Any
    seed: int | None = None
    action: Any = None
    reward: float = 0
    ended: bool = False


class Recorder(gymnasium.Wrapper):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.events: list[Event] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        result = self.env.reset(seed=seed)
        self.events.append(Event(copy.deepcopy(result[0]), seed))
        return result

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, _ = result = self.env.step(action)
        ended = terminated or truncated
        self.events.append(Event(copy.deepcopy(observation), None, action, reward, ended))
        return result


def record(env: FirstRow, cut: int) -> list[Event]:
    player = Player(Recorder(env))
    player.forget(cut)
    for steps in (cut, STEPS - cut):
        player.reset()
        player.play(steps)
    return player.env.events


def plays_as_alone(lockstep: Lockstep, records: list[list[Event]], seeding: str) -> bool:
    """Whether its first and last rows repeat the records, with masked resets between steps."""
    queues = dict(zip((0, lockstep.count - 1), map(deque, records), strict=True))
    lockstep.reset_all(0)
    for _ in range(STEPS):
        link.heartbeat()
        for row, queue in queues.items():
            while queue[0].seed is not None:
                event = queue.popleft()
                lockstep.reset_rows([row], [event.seed or 0], seeding)
                if not data_equivalence(lockstep.observation(row), event.observation, True):
                    return False
        events = {row: queue.popleft() for row, queue in queues.items()}
        rewards, _, ended = lockstep.step_rows({row: e.action for row, e in events.items()})
        for row, event in events.items():
            seen = lockstep.ending(row)[0] if row in ended else lockstep.observation(row)
            same = rewards[row] == event.reward and (row in ended) == event.ended
            if not same or not data_equivalence(seen, event.observation, True):
                return False
        lockstep.restart_spare([row for row in ended if row not in queues])
    return True


def find_seeding(env: FirstRow, lockstep: Lockstep) -> str:
    if getattr(env.vector, "rondo_rows_differ", False):  # rondo_rl's own SyncVectorEnv
        return LISTED
    records = [record(env, cut) for cut in CUTS]
    for seeding in (LISTED, PACKED):
        with contextlib.suppress(Exception):  # a vector need not take such seeds
            if plays_as_alone(lockstep, records, seeding):
                return seeding
    return UNSEEDED


def describe_vector(
    env: Any, name: str, settings: dict[str, str], draws: bool, one_copy: bool
) -> dict[str, Any]:
    """Nothing, if a shard is to have a copy of `env` for each of its environments."""
    first = env.unwrapped
    if not isinstance(first, FirstRow):
        return {}
    if draws and first.lockstep.mode == SAME_STEP:
        raise Refusal("env.pixels needs an episode's final picture; choose another autoreset mode")
    width, needs_copies = first.lockstep.count, env is not first or draws
    if width > 1 and needs_copies:
        raise Refusal(
            "env.wrappers, env.pixels and masks in observations need single environments, and it "
            f"makes a vector of {width}; {RESIZE}"
        )
    if width > 1:
        return {"seeding": find_seeding(first, first.lockstep), "vector_width": width}
    if needs_copies or one_copy or not first.resizable:
        return {}
    try:
        link.heartbeat()
        pair = makers.make_checked(name, settings, True, width=2)
    except Exception:  # its copies may need a process each, which compare.py finds out
        return {}
    try:
        return {"seeding": find_seeding(first, pair.lockstep)}
    finally:
        copies.close(pair)
