"""PettingZoo environments in which agents end early, join late, and earn while they wait."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseWrapper

NUMBERS = spaces.Box(-100, 100, (3,), np.float32)


def some_mask(random):
    mask = random.integers(2, size=4, dtype=np.int8)
    mask[random.integers(4)] = 1
    return mask


class Relay(ParallelEnv):
    """Masks are in `info`. Most of each reward is a prize that only `state` shows beforehand."""

    metadata = {"render_modes": ["rgb_array"]}
    possible_agents = ["steady", "early", "late"]
    rondo_figures = ("age",)

    def __init__(self, length=7, fault="", render_mode=None):
        self.length, self.fault, self.render_mode = length, fault, render_mode

    def observation_space(self, agent):
        wide = self.fault == "sees" and agent == "late"
        return spaces.Box(0, 1, (5,)) if wide else NUMBERS

    def action_space(self, agent):
        return spaces.Discrete(4 + (self.fault == "does" and agent == "early"), start=1)

    def state(self):
        if self.fault == "stateless":
            return super().state()
        return np.array([50 + self.prize, self.time])

    def render(self):
        return np.full((8, 8, 3), 20 * self.time, np.uint8)

    def show(self, agents):
        self.prize = self.random.uniform(-10, 10)
        self.masks = {agent: some_mask(self.random) for agent in agents}
        return (
            {agent: np.float32([self.time, self.total, self.random.random()]) for agent in agents},
            {agent: {"action_mask": self.masks[agent], "age": self.time} for agent in agents},
        )

    def reset(self, seed=None, options=None):
        self.random, self.time, self.total = np.random.default_rng(seed), 0, 0
        self.agents = ["early", "steady"]
        return self.show(self.agents)

    def step(self, actions):
        assert list(actions) == self.agents
        assert all(self.masks[agent][action - 1] for agent, action in actions.items())
        self.time += 1
        self.total += sum(actions.values())
        rewards = {agent: self.prize + action / 4 for agent, action in actions.items()}
        if self.time == 1:
            rewards["late"] = 0.5
        if self.fault == "pays_the_dead":
            rewards.setdefault("early", 1)
        seen = self.agents + ["late"] * (self.time == 3)
        ended = {agent: agent == "early" and self.random.random() < 0.3 for agent in seen}
        cut = dict.fromkeys(seen, self.time == self.length)
        self.agents = [agent for agent in seen if not ended[agent] and not cut[agent]]
        if self.fault == "vanishes":
            ended = dict.fromkeys(seen, False)
        observations, infos = self.show(seen)
        return observations, rewards, ended, cut, infos


class Table(AECEnv):
    """Masks are in the observation. Each move pays everyone, and may put another player out."""

    metadata = {}
    possible_agents = ["north", "east", "south"]

    def __init__(self):
        self.numbers = np.zeros(3, np.float32)  # one array for every observation

    def observation_space(self, agent):
        return spaces.Dict({"action_mask": spaces.MultiBinary(4), "observation": NUMBERS})

    def action_space(self, agent):
        return spaces.Discrete(4)

    def observe(self, agent):
        self.numbers[:] = self.time, self.total, self.possible_agents.index(agent)
        return {
            "action_mask": self.mask * (not self.terminations[agent]),
            "observation": self.numbers,
        }

    def seat(self, agent):
        self.agents.append(agent)
        self.rewards[agent] = self._cumulative_rewards[agent] = 0
        self.terminations[agent] = self.truncations[agent] = False
        self.infos[agent] = {}

    def reset(self, seed=None, options=None):
        self.random, self.time, self.total = np.random.default_rng(seed), 0, 0
        self.agents, self.rewards, self._cumulative_rewards = [], {}, {}
        self.terminations, self.truncations, self.infos = {}, {}, {}
        self.seat("east")
        self.seat("north")
        self.agent_selection, self.mask = "east", some_mask(self.random)

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            return self._was_dead_step(action)
        assert self.mask[action]
        self.time += 1
        self.total += action
        if self.time == 2:
            self.seat("south")
        self._cumulative_rewards[mover] = 0
        self.rewards = {agent: self.random.integers(8) / 4 + action for agent in self.agents}
        self._accumulate_rewards()
        if self.random.random() < 0.2:
            self.terminations[self.agents[self.random.integers(len(self.agents))]] = True
        self.truncations = dict.fromkeys(self.agents, self.time == 11)
        self.agent_selection = self.agents[self.random.integers(len(self.agents))]
        self.mask = some_mask(self.random)
        playing = [agent for agent in self.agents if not self.terminations[agent]]
        if playing and self.agent_selection not in playing:
            self.agent_selection = playing[0]
        self._deads_step_first()
        return None


class Unmasked(BaseWrapper):
    def observation_space(self, agent):
        return NUMBERS

    def observe(self, agent):
        return super().observe(agent)["observation"]


parallel_env = Relay
