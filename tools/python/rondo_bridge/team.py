"""PettingZoo's two interfaces behind one: a reset or a step gives a Turn for each agent that it
concerns. Agents are numbered by `possible_agents`."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from rondo_bridge import Refusal, hooks, masks, results
from rondo_bridge.results import ACTS, IDLE, TERMINATED, TRUNCATED
from rondo_bridge.spaces import MAX_FIELDS, Actions, Field, fields_of, subscripts

MAX_AGENTS = 64
STATE_FIELD = "rondo_state"  # as in common/data/critic_state.h
PADDING = {"observation": "pad_observations_v0", "action": "pad_action_space_v0"}


class Turn(NamedTuple):
    agent: int
    status: int
    reward: float
    values: list[Any]  # one for each field; none if it is idle
    mask: Any  # or None
    info: dict[str, Any]


def is_pettingzoo(env: Any) -> bool:
    """Without importing PettingZoo, which may not be installed."""
    return any(base.__name__ in ("AECEnv", "ParallelEnv") for base in type(env).__mro__)


def common_space(zoo: Any, names: list[Any], kind: str) -> Any:
    first, *others = (getattr(zoo, f"{kind}_space")(name) for name in names)
    for name, space in zip(names[1:], others, strict=True):
        if space != first:
            raise Refusal(
                f"its agents share one policy, so they need equal {kind} spaces, and {names[0]} "
                f"has {str(first)[:200]} but {name} has {str(space)[:200]}; make them equal with "
                f"a wrapper, such as env.wrappers=supersuit.{PADDING[kind]}"
            )
    return first


def possible_agents(zoo: Any) -> list[Any]:
    names = list(getattr(zoo, "possible_agents", None) or ())
    if not 1 <= len(names) <= MAX_AGENTS or len(set(names)) < len(names):
        raise Refusal(
            f"possible_agents must name 1 to {MAX_AGENTS} agents, each once, and it has "
            f"{len(names)}: {results.shown(names)}"
        )
    return names


def status_of(terminated: Any, truncated: Any) -> int:
    if results.flag(terminated, "termination"):
        return TERMINATED
    return TRUNCATED if results.flag(truncated, "truncation") else ACTS


class GlobalState:
    """What `state()` gives, as a field for the critic."""

    def __init__(self, zoo: Any, training: bool) -> None:
        self.zoo, self.training = zoo, training
        self.space = getattr(zoo, "state_space", None)
        if self.space is None:
            zoo.reset(seed=0)
            self.space = spaces.Box(-np.inf, np.inf, np.shape(self.call()), np.float32)
        self.is_box = isinstance(self.space, spaces.Box)
        box = self.space if self.is_box else spaces.flatten_space(self.space)
        self.field = Field(STATE_FIELD, (), box, False, "state()")
        self.value = np.zeros(box.shape, box.dtype).clip(box.low, box.high)

    def call(self) -> Any:
        try:
            state = self.zoo.state()
        except NotImplementedError:
            state = None
        if state is None:
            raise Refusal("net.critic_state needs state(), which it lacks; set it to false")
        return state

    def update(self) -> None:
        """An evaluation has no critic, and does not ask."""
        if self.training:
            state = self.call()
            self.value = np.array(state) if self.is_box else spaces.flatten(self.space, state)


class Team(gymnasium.Env[Any, Any]):
    """Its spaces are one agent's. It is an Env so that the bridge can make, draw and close it."""

    def __init__(self, zoo: Any, agent_id: bool, state: GlobalState | None) -> None:
        self.zoo, self.names, self.state = zoo, possible_agents(zoo), state
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self.observation_space = common_space(zoo, self.names, "observation")
        self.action_space = common_space(zoo, self.names, "action")
        self.metadata = getattr(zoo, "metadata", {})
        for hook in hooks.VALUES:
            for owner in (zoo.unwrapped, zoo):
                if hasattr(owner, hook):
                    setattr(self, hook, getattr(owner, hook))
        self.choices = sum(Actions(self.action_space).choices)
        found = masks.candidates(self.observation_space, self.choices) if self.choices else []
        self.mask_reader = masks.MaskReader(found, self.choices) if found else None
        self.dropped_mask = "" if found else self.mask_under_wrappers()
        self.rondo_fields = fields_of(self)
        self.own_fields, self.agent_id = len(self.rondo_fields), agent_id
        if agent_id:
            self.add_field(Field("agent_id", (), spaces.Discrete(len(self.names)), False))
        if state:
            self.add_field(state.field)
        self.latest: dict[Any, list[Any]] = {}  # the values of each agent that is in play
        self.ended: set[Any] = set()

    def add_field(self, field: Field) -> None:
        if len(self.rondo_fields) == MAX_FIELDS or any(
            field.name == f.name for f in self.rondo_fields
        ):
            raise Refusal(f"the observation has {MAX_FIELDS} parts, or one called {field.name}")
        self.rondo_fields.append(field)

    def mask_under_wrappers(self) -> str:
        inner, name = self.zoo.unwrapped, self.names[0]
        if not self.choices or name not in getattr(inner, "possible_agents", ()):
            return ""
        found = masks.candidates(inner.observation_space(name), self.choices)
        same = found and inner.action_space(name) == self.action_space
        return f"observation{subscripts(found[0][0])}" if same else ""

    @property
    def render_mode(self) -> Any:
        return getattr(self.zoo.unwrapped, "render_mode", None)

    @render_mode.setter
    def render_mode(self, mode: Any) -> None:
        self.zoo.unwrapped.render_mode = mode

    def render(self) -> Any:
        return self.zoo.render()

    def close(self) -> None:
        self.zoo.close()

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.latest.clear()
        self.ended.clear()
        turns = self.begin(seed)
        if not self.latest:
            raise Refusal("no agent is in play after the reset")
        return turns

    def begin(self, seed: int | None) -> list[Turn]:
        raise NotImplementedError

    def number_of(self, name: Any) -> int:
        if name not in self.numbers:
            raise Refusal(f"the agent {name!r} is not among possible_agents")
        return self.numbers[name]

    def read_mask(self, observation: Any, info: dict[str, Any], ended: bool) -> Any:
        if self.mask_reader:
            info = self.mask_reader.with_mask(observation, info, ended)
        mask = hooks.mask(None, info, self.choices) if self.choices else None
        if mask is None and self.dropped_mask and not ended:
            raise Refusal(
                f"a wrapper drops the mask {self.dropped_mask}; keep it there, or copy it to "
                "info['action_mask']"
            )
        return mask

    def turn(self, name: Any, status: int, reward: float, observation: Any, info: Any) -> Turn:
        number, info = self.number_of(name), results.info_of(info, f"the agent {name}")
        mask, values = None, self.latest.pop(name, [])
        if observation is not None:
            if status != TERMINATED:
                mask = self.read_mask(observation, info, status != ACTS)
            if self.mask_reader:
                observation = self.mask_reader.finite(observation)
            values = [observation] * self.own_fields + [number] * self.agent_id
            values += [self.state.value] if self.state else []
        elif status == ACTS or (status == TRUNCATED and values):  # nothing reads a terminal one
            raise Refusal(f"there is no observation for {name}, which has not terminated")
        if status == ACTS:
            self.latest[name] = values
        else:
            self.ended.add(name)
        return Turn(number, status, reward, values, mask, info)

    def check_not_revived(self, name: Any, status: int, reward: float) -> None:
        if status == ACTS or reward:
            raise Refusal(
                f"{name} {'acts again' if status == ACTS else 'gets a reward'} after its episode "
                "has ended; keep it in play until its last action and reward"
            )

    def check_none_left(self, present: Any) -> None:
        for name in self.latest:
            if name not in present:
                raise Refusal(f"{name} has left `agents`, and was neither terminated nor truncated")


def by_agent(value: Any, what: str) -> Any:
    if not isinstance(value, Mapping):
        raise Refusal(f"{what} must be a dict with agents as keys, not {results.shown(value)}")
    return value


class ParallelTeam(Team):
    def begin(self, seed: int | None) -> list[Turn]:
        observations, infos = results.of_reset(self.zoo.reset(seed=seed))
        return self.turns(by_agent(observations, "reset's observations"), {}, {}, {}, infos)

    def step(self, action: Any) -> Any:
        """`action` has one for each of possible_agents. Only those of the agents in play count."""
        given = {
            name: action[self.numbers[name]] for name in self.zoo.agents if name in self.latest
        }
        *parts, infos = results.five_of(self.zoo.step(given))
        words = ("observations", "rewards", "terminations", "truncations")
        parts = [by_agent(part, f"step's {word}") for part, word in zip(parts, words, strict=True)]
        return self.turns(*parts, results.info_of(infos, "step"))  # type: ignore[call-arg]

    def turns(
        self, observations: Any, rewards: Any, terminations: Any, truncations: Any, infos: Any
    ) -> list[Turn]:
        present, concerned = set(self.zoo.agents), []
        for name in dict.fromkeys((*self.zoo.agents, *self.latest, *rewards)):
            status = status_of(terminations.get(name), truncations.get(name))
            reward = results.single_number(rewards.get(name, 0.0), f"the reward of {name}")
            if status == ACTS and name not in present:
                status = IDLE
            if name in self.ended:
                self.check_not_revived(name, status if name in observations else IDLE, reward)
            else:
                concerned.append((name, status, reward))
        if self.state and any(status != TERMINATED for _, status, _ in concerned):
            self.state.update()
        turns = [
            self.turn(name, status, reward, observations.get(name), infos.get(name))
            if status != IDLE
            else Turn(self.number_of(name), IDLE, reward, [], None, {})
            for name, status, reward in concerned
        ]
        self.check_none_left(present)
        return turns


class AecTeam(Team):
    """`last` gives an agent's rewards since its previous turn, so `rewards` is never read."""

    def begin(self, seed: int | None) -> list[Turn]:
        self.zoo.reset(seed=seed)
        return self.turns()

    def step(self, action: Any) -> Any:
        self.zoo.step(action[self.number_of(self.zoo.agent_selection)])
        return self.turns()

    def turns(self) -> list[Turn]:
        """Up to the next agent that acts. Each one that has ended is stepped with None."""
        zoo, turns, state_is_read = self.zoo, [], False
        while not self.ended.issuperset(zoo.agents):
            name = zoo.agent_selection
            observation, reward, terminated, truncated, info = zoo.last()
            status = status_of(terminated, truncated)
            if name in self.ended:
                self.check_not_revived(name, status, 0)
                raise Refusal(f"{name} is selected again after step(None); call _was_dead_step")
            if self.state and status != TERMINATED and not state_is_read:
                self.state.update()
                state_is_read = True
            reward = results.single_number(reward, f"the reward of {name}")
            if status == ACTS:
                turns.append(self.turn(name, status, reward, observation, info))
                break
            # The next step may change an array that the environment has kept.
            turns.append(self.turn(name, status, reward, copy.deepcopy(observation), info))
            zoo.step(None)
        self.check_none_left(zoo.agents)
        return turns


def team_of(zoo: Any, agent_id: bool, has_state: bool, training: bool) -> Team:
    kind = AecTeam if hasattr(type(zoo), "agent_iter") else ParallelTeam
    return kind(zoo, agent_id, GlobalState(zoo, training) if has_state else None)
