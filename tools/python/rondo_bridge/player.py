"""Random play for the start-up check."""

import hashlib
from typing import Any

import numpy as np

from rondo_bridge import Refusal, hooks, link, results
from rondo_bridge.spaces import Actions, Field, fields_of
from rondo_bridge.team import Team, Turn

CHECK_STEPS, DETOUR_STEPS = 200, 7


class Player:
    """Plays seeded episodes at random, and keeps a hash of all that it sees."""

    agents = 1

    def __init__(self, env: Any) -> None:
        self.env = env
        self.fields, self.actions = fields_of(env), Actions(env.action_space)
        self.mask_method = hooks.find(env, "action_masks")
        self.mask: Any = None
        self.endings = 0
        self.forget(0)

    def forget(self, seed: int) -> None:
        self.random, self.seen = np.random.default_rng(seed), hashlib.sha256()

    def see_field(self, field: Field, observation: Any) -> None:
        frame = np.zeros(field.shape, field.dtype)
        field.write(frame, observation)
        field.peak = max(field.peak, float(frame.max()))
        self.seen.update(frame.tobytes())

    def see(self, observation: Any, info: dict[str, Any], ended: bool) -> None:
        for field in self.fields:
            self.see_field(field, observation)
        if self.actions.choices and not ended:
            self.mask = hooks.mask(self.mask_method, info, sum(self.actions.choices))

    def reset(self) -> None:
        link.heartbeat()
        self.see(*results.of_reset(self.env.reset(seed=int(self.random.integers(1 << 31)))), False)

    def choose(self, mask: Any) -> Any:
        if self.actions.continuous:
            return self.actions.low + self.random.random(self.actions.count) * self.actions.widths
        choices = self.actions.choices
        scores = self.random.random(sum(choices)) + (0 if mask is None else mask)
        return [part.argmax() for part in np.split(scores, np.cumsum(choices)[:-1])]

    def step(self) -> None:
        link.heartbeat()
        rows = np.array([self.choose(self.mask)], self.actions.dtype)
        result = self.env.step(self.actions.convert(rows)[0])
        observation, reward, terminated, truncated, info = results.of_step(result)
        self.seen.update(np.array([reward, terminated, truncated], "f").tobytes())
        self.see(observation, info, terminated or truncated)
        if terminated or truncated:
            self.endings += 1
            self.reset()

    def play(self, steps: int) -> str:
        for _ in range(steps):
            self.step()
        return self.seen.hexdigest()

    def take_detour(self) -> None:
        self.forget(1)
        self.reset()
        self.play(DETOUR_STEPS)
        self.forget(0)


class TeamPlayer(Player):
    """Its `mask` is the latest that any agent had."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.names = env.unwrapped.names
        self.agents = len(self.names)
        self.due: list[Turn] = []

    def see_turns(self, turns: list[Turn]) -> None:
        turns = sorted(turns, key=lambda turn: turn.agent)
        for turn in turns:
            self.seen.update(f"{turn.agent} {turn.status}".encode())
            self.seen.update(np.float32(turn.reward).tobytes())
            for field, value in zip(self.fields, turn.values, strict=False):
                self.see_field(field, value)
            self.mask = self.mask if turn.mask is None else turn.mask
        self.due = [turn for turn in turns if turn.status == results.ACTS]

    def reset(self) -> None:
        link.heartbeat()
        self.see_turns(self.env.reset(seed=int(self.random.integers(1 << 31))))

    def step(self) -> None:
        link.heartbeat()
        rows = np.zeros((self.agents, self.actions.count), self.actions.dtype)
        for turn in self.due:
            if turn.mask is not None and not turn.mask.any():
                raise Refusal(f"the mask of {self.names[turn.agent]} allows no action")
            rows[turn.agent] = self.choose(turn.mask)
        self.see_turns(self.env.step(self.actions.convert(rows)))
        if not self.due:
            self.endings += 1
            self.reset()


def player_of(env: Any) -> Player:
    return TeamPlayer(env) if isinstance(env.unwrapped, Team) else Player(env)
