"""Usage: plain_teams.py MODULE:FACTORY=DIARY...

Plays each diary's seeds and actions in PettingZoo's usual loops, and checks that each agent's
records and each episode's return are the same. It shares no code with the bridge.
"""

import importlib
import json
import sys
from collections import defaultdict

import numpy as np
from pettingzoo import ParallelEnv

FIRST, MIDDLE, TERMINAL, TRUNCATED = 1, 2, 3, 4


class Episode:
    def __init__(self, env, records):
        self.env, self.returns, self.acted = env, defaultdict(float), []
        self.records = {agent: records[i] for i, agent in enumerate(env.possible_agents)}
        self.ages = []

    def meet(self, agent, seen, reward, terminated, truncated, info):
        """Returns the agent's next action, or None."""
        self.returns[agent] += reward
        ended, first = terminated or truncated, agent not in self.acted
        if ended and "age" in info:
            self.ages.append(info["age"])
        if ended and first:
            return None
        record = self.records[agent].pop(0)
        kind = TERMINAL if terminated else TRUNCATED if truncated else MIDDLE
        assert record["kind"] == (FIRST if first else kind)
        assert first or record["reward"] == np.float32(reward)
        if isinstance(seen, dict):
            mask, frames = seen["action_mask"], [seen["action_mask"], seen["observation"]]
        else:
            place = self.env.possible_agents.index(agent)
            mask, frames = info["action_mask"], [seen, np.eye(3)[place], self.env.state()]
        frames = [np.float32(frame).ravel().tolist() for frame in frames]
        compared = 2 if terminated else None  # no critic reads a terminal state
        assert record["frames"][:compared] == frames[:compared], (record, frames)
        assert terminated or record["mask"] == mask.tolist()
        if ended:
            return None
        self.acted += [agent] * first
        return int(self.records[agent][0]["action"] + self.env.action_space(agent).start)

    def play_parallel(self, seed):
        seen, infos = self.env.reset(seed=seed)
        rewards, terminated, truncated = {}, defaultdict(bool), defaultdict(bool)
        while True:
            for agent in rewards.keys() - seen.keys():
                self.returns[agent] += rewards[agent]
            actions = {
                a: self.meet(a, seen[a], rewards.get(a, 0), terminated[a], truncated[a], infos[a])
                for a in seen
            }
            if not self.env.agents:
                return
            step = self.env.step({agent: actions[agent] for agent in self.env.agents})
            seen, rewards, terminated, truncated, infos = step

    def play_aec(self, seed):
        self.env.reset(seed=seed)
        for agent in self.env.agent_iter():
            self.env.step(self.meet(agent, *self.env.last()))


def check(name, diary):
    module, factory = name.split(":")
    env = getattr(importlib.import_module(module), factory)()
    agents, streams, kinds, count = len(env.possible_agents), defaultdict(list), set(), 0
    with open(diary) as lines:
        for entry in map(json.loads, lines):
            if "stream" in entry:
                streams[entry["stream"]].append(entry)
                kinds.add(entry["kind"])
                continue
            episode = Episode(env, [streams[entry["env"] * agents + i] for i in range(agents)])
            play = episode.play_parallel if isinstance(env, ParallelEnv) else episode.play_aec
            play(entry["seed"])
            assert not any(episode.records.values())
            mean = np.mean([episode.returns[agent] for agent in episode.acted])
            assert abs(entry["return"] - mean) < 1e-4
            assert not episode.ages or abs(entry["metric"] - np.mean(episode.ages)) < 1e-4
            count += 1
    assert count >= 20 and TERMINAL in kinds and (TRUNCATED in kinds or module != "teams")


for word in sys.argv[1:]:
    check(*word.split("="))
print("the same")
