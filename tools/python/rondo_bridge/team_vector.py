"""As vector.py, for environments with several agents. Each agent has a row of the shared memory."""

from itertools import compress
from typing import Any

import numpy as np

from rondo_bridge import Refusal, link
from rondo_bridge.results import ACTS, IDLE, single_number
from rondo_bridge.team import Turn
from rondo_bridge.vector import CHOSEN_WITH_RESET, SEEDS, Outcomes, Vector


class TeamVector(Vector):
    def __init__(self, **request: Any) -> None:
        super().__init__(**request)
        if any(len(env.names) != self.agents for env in self.envs):
            raise Refusal("possible_agents differs from one instance to the next")
        self.plain_shapes = [field.shape if field.is_plain() else None for field in self.fields]
        self.last_infos: list[list[dict[str, Any]]] = [[] for _ in self.envs]

    def write_values(self, out: Outcomes, row: int, values: list[Any]) -> None:
        for f, value in enumerate(values):
            if type(value) is np.ndarray and value.shape == self.plain_shapes[f]:
                out.frames[f][row] = value
            else:
                self.fields[f].write(out.frames[f][row], value)

    def write_turns(self, out: Outcomes, i: int, turns: list[Turn]) -> None:
        first = i * self.agents
        for row in range(first, first + self.agents):
            out.status[row], out.reward[row] = IDLE, 0
        for turn in turns:
            row = first + turn.agent
            out.reward[row] = turn.reward
            if not turn.values:  # also one that ends unseen before its first turn
                continue
            out.status[row] = turn.status
            self.write_values(out, row, turn.values)
            if self.masked:
                out.masks[row] = 1 if turn.mask is None else turn.mask
            if turn.status != ACTS and self.metric_names:
                self.last_infos[i].append(dict(turn.info))

    def write_metrics(self, i: int) -> None:
        """Each is the mean over the agents whose last info has it."""
        for column, name in enumerate(self.metric_names):
            given = [info[name] for info in self.last_infos[i] if name in info]
            if values := [single_number(value, f"info[{name!r}]") for value in given]:
                self.metrics[i, column] = sum(values) / len(values)

    def begin_episode(self, out: Outcomes, i: int) -> None:
        link.heartbeat()
        self.last_infos[i].clear()
        self.write_turns(out, i, self.envs[i].reset(seed=self.seeds[i] % SEEDS))

    def step(self) -> None:
        for i in compress(self.indices, self.chosen):
            link.heartbeat()
            actions = self.space.convert(self.actions[i * self.agents : (i + 1) * self.agents])
            self.write_turns(self.out, i, self.envs[i].step(actions))
            if self.envs[i].latest:
                continue
            self.write_metrics(i)
            if self.chosen[i] == CHOSEN_WITH_RESET:
                self.begin_episode(self.ahead, i)
