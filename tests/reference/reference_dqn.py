"""Trains tiny DQN runs with PyTorch, for tests/numeric/test_dqn_reference.c to compare with.

    python tests/reference/reference_dqn.py > tests/data/dqn.json

Only the random bits that choose a sample are shared with Rondo, so that both see the same batches.
"""

import bisect
import copy
import itertools
import json
import math
import random
from dataclasses import asdict, dataclass
from typing import NamedTuple

import torch
from reference_shared import (
    FIRST,
    MIDDLE,
    RNG_SAMPLE,
    SEED,
    TERMINAL,
    follow,
    invent_round,
    mean_metrics,
    random_bits,
    rounded,
)
from torch import nn

ENVS, ROLLOUT, ROUNDS = 2, 6, 4
INPUTS, HIDDEN, ACTIONS = 3, 5, 3


@dataclass
class Algo:
    """The settings of the section "algo"."""

    double: bool
    loss: str
    n_step: int
    clip_norm: float
    target_every: int
    lr_schedule: str
    reward_scale: float = 1.0
    lr: float = 0.05
    lr_end: float = 0.005
    lr_steps: int = 30
    gamma: float = 0.9
    batch: int = 8
    updates: int = 3
    amsgrad: bool = False
    tau: float = 0.0
    dueling: bool = False


@dataclass
class Priorities:
    """The settings of the section "replay"."""

    prioritized: bool = False
    alpha: float = 0.7
    beta: float = 0.3
    beta_end: float = 0.9
    beta_steps: int = 30


class Case(NamedTuple):
    activation: str
    algo: Algo
    layer_norm: bool = False
    replay: Priorities = Priorities()


CASES = [
    Case("relu", Algo(True, "huber", 1, 0.0, 4, "constant")),
    Case("relu", Algo(False, "mse", 3, 2.0, 5, "linear")),
    Case("tanh", Algo(True, "mse", 2, 1.0, 1, "cosine", reward_scale=0.5)),
    Case("tanh", Algo(False, "huber", 4, 0.3, 2, "exponential", reward_scale=2.0)),
    Case("relu", Algo(True, "mse", 1, 0.0, 4, "constant", amsgrad=True)),
    Case("relu", Algo(True, "mse", 1, 0.0, 4, "constant", tau=0.1)),
    Case("tanh", Algo(True, "huber", 2, 1.0, 4, "constant", dueling=True)),
    Case("relu", Algo(True, "huber", 1, 0.0, 4, "constant"), layer_norm=True),
    Case("relu", Algo(False, "mse", 3, 0.0, 4, "constant"), replay=Priorities(True)),
    Case(
        "tanh",
        Algo(True, "huber", 2, 1.0, 4, "linear", amsgrad=True, tau=0.2, dueling=True),
        layer_norm=True,
        replay=Priorities(True),
    ),
]


class Record(NamedTuple):
    stream: int
    kind: int
    action: int
    reward: float
    frame: list[float]
    mask: list[int]


class Transition(NamedTuple):
    obs: list[float]
    action: int
    reward: float
    discount: float
    next_obs: list[float]
    next_mask: list[int]


def invent_record(rng: random.Random, stream: int, kind: int) -> Record:
    frame = [round(rng.uniform(-2, 2), 1) for _ in range(INPUTS)]
    mask = rng.choice([[1, 1, 1], [1, 1, 1], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    return Record(stream, kind, rng.randrange(ACTIONS), round(rng.uniform(-2, 2), 1), frame, mask)


def transition_from(records: list[Record], algo: Algo) -> Transition | None:
    """The transition that starts at the first of a stream's `records`, if it is whole."""
    start, steps = records[0], records[1 : 1 + algo.n_step]
    endings = [i for i, step in enumerate(steps) if step.kind != MIDDLE]
    if start.kind not in (FIRST, MIDDLE) or (not endings and len(steps) < algo.n_step):
        return None
    if endings:
        steps = steps[: endings[0] + 1]
    reward = algo.reward_scale * sum(algo.gamma**i * step.reward for i, step in enumerate(steps))
    end = steps[-1]
    discount = 0.0 if end.kind == TERMINAL else algo.gamma ** len(steps)
    return Transition(start.frame, steps[0].action, reward, discount, end.frame, end.mask)


Place = tuple[int, int]  # a stream, and a record's number in it


def transitions(replay: list[Record], algo: Algo) -> dict[Place, Transition | None]:
    streams = [[record for record in replay if record.stream == s] for s in range(ENVS)]
    return {
        (s, i): transition_from(stream[i:], algo)
        for s, stream in enumerate(streams)
        for i in range(len(stream))
    }


class Replay:
    def __init__(self, algo: Algo, settings: Priorities) -> None:
        self.algo, self.settings = algo, settings
        self.records: list[Record] = []
        self.held: dict[Place, Transition | None] = {}
        self.priorities: dict[Place, float] = {}
        self.largest = 1.0

    def add(self, records: list[Record]) -> None:
        self.records += records
        self.held = transitions(self.records, self.algo)
        whole = (place for place, transition in self.held.items() if transition)
        self.priorities = {place: self.priorities.get(place, self.largest) for place in whole}

    def draw(self, row: int, update: int) -> Place:
        if self.settings.prioritized:
            ends = list(itertools.accumulate(self.priorities.values()))
            share = (row + (random_bits(RNG_SAMPLE, row, update) >> 32) / 2**32) / self.algo.batch
            return list(self.priorities)[bisect.bisect(ends, share * ends[-1])]
        places = list(self.held)
        tries = (places[random_bits(RNG_SAMPLE, row, update, i) % len(places)] for i in range(64))
        return next(place for place in tries if self.held[place])

    def weights(self, places: list[Place], steps: int) -> torch.Tensor:
        settings = self.settings
        if not settings.prioritized:
            return torch.ones(len(places))
        share = min(steps / settings.beta_steps, 1.0)
        beta = settings.beta + (settings.beta_end - settings.beta) * share
        chances = torch.tensor([self.priorities[p] for p in places]) / sum(self.priorities.values())
        weights = (len(self.priorities) * chances) ** -beta
        return weights / weights.max()

    def learn(self, places: list[Place], errors: list[float]) -> None:
        for place, error in zip(places, errors, strict=True):
            self.priorities[place] = (abs(error) + 1e-6) ** self.settings.alpha
            self.largest = max(self.largest, self.priorities[place])


def learning_rate(algo: Algo, steps: int) -> float:
    share = min(steps / algo.lr_steps, 1.0)
    return {
        "constant": algo.lr,
        "linear": algo.lr + (algo.lr_end - algo.lr) * share,
        "cosine": algo.lr_end + (algo.lr - algo.lr_end) * (1 + math.cos(math.pi * share)) / 2,
        "exponential": algo.lr * math.pow(algo.lr_end / algo.lr, share),
    }[algo.lr_schedule]


def find_gradient(
    online: nn.Module, target: nn.Module, replay: Replay, update: int, steps: int
) -> dict[str, float]:
    algo = replay.algo
    places = [replay.draw(row, update) for row in range(algo.batch)]
    batch = [transition for place in places if (transition := replay.held[place])]
    obs, action, reward, discount, next_obs, mask = map(torch.tensor, zip(*batch, strict=True))
    with torch.no_grad():
        chooser = online if algo.double else target
        best = chooser(next_obs).masked_fill(mask == 0, -math.inf).argmax(1, keepdim=True)
        wanted = reward + discount * target(next_obs).gather(1, best).squeeze(1)
    q = online(obs).gather(1, action.unsqueeze(1)).squeeze(1)
    penalty = (nn.HuberLoss if algo.loss == "huber" else nn.MSELoss)(reduction="none")
    loss = (replay.weights(places, steps) * penalty(q, wanted)).mean()
    replay.learn(places, (q - wanted).tolist())
    online.zero_grad()
    loss.backward()
    norm = nn.utils.clip_grad_norm_(online.parameters(), algo.clip_norm or math.inf)
    metrics = {"q": q, "target": wanted, "loss": loss, "gradient_norm": norm}
    return {name: value.mean().item() for name, value in metrics.items()}


def tensors_of(network: nn.Module) -> list[list[float]]:
    """Rondo keeps a weight as [in, out]."""
    return [[rounded(x) for x in tensor.t().flatten().tolist()] for tensor in network.parameters()]


class Dueling(nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        advantages, value = super().forward(input).split(ACTIONS, dim=1)
        q: torch.Tensor = value + advantages - advantages.mean(dim=1, keepdim=True)
        return q


def make_network(case: Case) -> nn.Module:
    torch.manual_seed(SEED)
    network = nn.Sequential(
        nn.Linear(INPUTS, HIDDEN),
        nn.LayerNorm(HIDDEN) if case.layer_norm else nn.Identity(),
        nn.ReLU() if case.activation == "relu" else nn.Tanh(),
        Dueling(HIDDEN, ACTIONS + 1) if case.algo.dueling else nn.Linear(HIDDEN, ACTIONS),
    )
    for tensor in network.parameters():
        tensor.data = tensor.data.round(decimals=3)
    return network


def train(rounds: list[list[Record]], case: Case) -> dict[str, object]:
    algo = case.algo
    online = make_network(case)
    target = copy.deepcopy(online)
    adam = torch.optim.Adam(online.parameters(), amsgrad=algo.amsgrad)
    replay = Replay(algo, case.replay)
    metrics = []
    for number, records in enumerate(rounds):
        replay.add(records)
        steps = number * ENVS * ROLLOUT
        adam.param_groups[0]["lr"] = learning_rate(algo, steps)
        per_update = []
        for update in range(number * algo.updates, (number + 1) * algo.updates):
            per_update.append(find_gradient(online, target, replay, update, steps))
            adam.step()
            follow(target, online, algo.tau or float((update + 1) % algo.target_every == 0))
        metrics.append(mean_metrics(per_update))

    sections = {
        "algo": asdict(algo),
        "replay": {"start": 0, **asdict(case.replay)},
        "net": {"hidden": HIDDEN, "activation": case.activation, "layer_norm": case.layer_norm},
    }
    lines = (f"{name}.{k} = {v}" for name, values in sections.items() for k, v in values.items())
    return {
        "settings": "\n".join(lines).lower(),
        "initial": tensors_of(make_network(case)),
        "metrics": metrics,
        "q.weights": tensors_of(online),
        "q.target": tensors_of(target),
    }


def main() -> None:
    torch.set_default_dtype(torch.float64)
    rng = random.Random(SEED)
    rounds = [
        invent_round(rng, invent_record, ENVS, ROLLOUT, number == 0) for number in range(ROUNDS)
    ]
    reference = {
        "shape": {"seed": SEED, "envs": ENVS, "rollout": ROLLOUT},
        "spaces": {"inputs": INPUTS, "actions": ACTIONS},
        "rounds": rounds,
        "cases": [train(rounds, case) for case in CASES],
    }
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in reference.items())
    print("{\n" + ",\n".join(lines) + "\n}")


if __name__ == "__main__":
    main()
