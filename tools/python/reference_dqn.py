"""Trains tiny DQN runs with PyTorch, for tests/numeric/test_dqn_reference.c to compare with.

    python tools/python/reference_dqn.py > tests/data/dqn.json

Only the draw of a sample's index is shared with Rondo, so that both see the same batches.
"""

import copy
import json
import math
import random
import statistics
from dataclasses import asdict, dataclass
from typing import NamedTuple

import torch
from torch import nn

SEED, ENVS, ROLLOUT, ROUNDS = 11, 2, 6, 4
INPUTS, HIDDEN, ACTIONS = 3, 5, 3
FIRST, MIDDLE, TERMINAL, TRUNCATED = 1, 2, 3, 4
RNG_SAMPLE = 6
MASK_64 = 2**64 - 1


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


CASES = [
    ("relu", Algo(True, "huber", 1, 0.0, 4, "constant")),
    ("relu", Algo(False, "mse", 3, 2.0, 5, "linear")),
    ("tanh", Algo(True, "mse", 2, 1.0, 1, "cosine", reward_scale=0.5)),
    ("tanh", Algo(False, "huber", 4, 0.3, 2, "exponential", reward_scale=2.0)),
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


def mix(x: int) -> int:
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK_64
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK_64
    return x ^ x >> 31


def random_bits(*coordinates: int) -> int:
    key = mix(SEED)
    for index in coordinates:
        key = mix(key + (index + 1) * 0x9E3779B97F4A7C15 & MASK_64)
    return key


def invent_record(rng: random.Random, stream: int, kind: int) -> Record:
    frame = [round(rng.uniform(-2, 2), 1) for _ in range(INPUTS)]
    mask = rng.choice([[1, 1, 1], [1, 1, 1], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    return Record(stream, kind, rng.randrange(ACTIONS), round(rng.uniform(-2, 2), 1), frame, mask)


def invent_round(rng: random.Random, first: bool) -> list[Record]:
    records = [invent_record(rng, stream, FIRST) for stream in range(ENVS) if first]
    for _ in range(ROLLOUT):
        for stream in range(ENVS):
            kind = rng.choices([MIDDLE, TERMINAL, TRUNCATED], [6, 1, 1])[0]
            records.append(invent_record(rng, stream, kind))
            if kind != MIDDLE:
                records.append(invent_record(rng, stream, FIRST))
    return records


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


def sample(replay: list[Record], algo: Algo, update: int) -> list[Transition]:
    streams = [[record for record in replay if record.stream == s] for s in range(ENVS)]
    held = [transition_from(stream[i:], algo) for stream in streams for i in range(len(stream))]
    batch = []
    for row in range(algo.batch):
        tries = (held[random_bits(RNG_SAMPLE, row, update, i) % len(held)] for i in range(64))
        batch.append(next(found for found in tries if found))
    return batch


def learning_rate(algo: Algo, steps: int) -> float:
    share = min(steps / algo.lr_steps, 1.0)
    return {
        "constant": algo.lr,
        "linear": algo.lr + (algo.lr_end - algo.lr) * share,
        "cosine": algo.lr_end + (algo.lr - algo.lr_end) * (1 + math.cos(math.pi * share)) / 2,
        "exponential": algo.lr * math.pow(algo.lr_end / algo.lr, share),
    }[algo.lr_schedule]


def find_gradient(
    online: nn.Module, target: nn.Module, batch: list[Transition], algo: Algo
) -> dict[str, float]:
    obs, action, reward, discount, next_obs, mask = map(torch.tensor, zip(*batch, strict=True))
    with torch.no_grad():
        chooser = online if algo.double else target
        best = chooser(next_obs).masked_fill(mask == 0, -math.inf).argmax(1, keepdim=True)
        wanted = reward + discount * target(next_obs).gather(1, best).squeeze(1)
    q = online(obs).gather(1, action.unsqueeze(1)).squeeze(1)
    loss = (nn.HuberLoss() if algo.loss == "huber" else nn.MSELoss())(q, wanted)
    online.zero_grad()
    loss.backward()
    norm = nn.utils.clip_grad_norm_(online.parameters(), algo.clip_norm or math.inf)
    figures = {"q": q, "target": wanted, "loss": loss, "gradient_norm": norm}
    return {name: figure.mean().item() for name, figure in figures.items()}


def rounded(value: float) -> float:
    return float(f"{value:.7g}")


def tensors_of(network: nn.Module) -> list[list[float]]:
    """Rondo keeps a weight as [in, out]."""
    return [[rounded(x) for x in tensor.t().flatten().tolist()] for tensor in network.parameters()]


def make_network(activation: str) -> nn.Module:
    torch.manual_seed(SEED)
    hidden = nn.ReLU() if activation == "relu" else nn.Tanh()
    network = nn.Sequential(nn.Linear(INPUTS, HIDDEN), hidden, nn.Linear(HIDDEN, ACTIONS))
    for tensor in network.parameters():
        tensor.data = tensor.data.round(decimals=3)
    return network


def train(rounds: list[list[Record]], activation: str, algo: Algo) -> dict[str, object]:
    online = make_network(activation)
    target = copy.deepcopy(online)
    adam = torch.optim.Adam(online.parameters())
    replay: list[Record] = []
    gauges = []
    for number, records in enumerate(rounds):
        replay += records
        adam.param_groups[0]["lr"] = learning_rate(algo, number * ENVS * ROLLOUT)
        figures = []
        for update in range(number * algo.updates, (number + 1) * algo.updates):
            figures.append(find_gradient(online, target, sample(replay, algo, update), algo))
            adam.step()
            if (update + 1) % algo.target_every == 0:
                target.load_state_dict(online.state_dict())
        gauges.append({k: rounded(statistics.mean(f[k] for f in figures)) for k in figures[0]})

    settings = [f"algo.{key} = {value}".lower() for key, value in asdict(algo).items()]
    settings += ["replay.start = 0", f"net.hidden = {HIDDEN}", f"net.activation = {activation}"]
    return {
        "settings": "\n".join(settings),
        "gauges": gauges,
        "q.weights": tensors_of(online),
        "q.target": tensors_of(target),
    }


def main() -> None:
    torch.set_default_dtype(torch.float64)
    rng = random.Random(SEED)
    rounds = [invent_round(rng, number == 0) for number in range(ROUNDS)]
    reference = {
        "shape": {"seed": SEED, "envs": ENVS, "rollout": ROLLOUT},
        "spaces": {"inputs": INPUTS, "actions": ACTIONS},
        "initial": tensors_of(make_network("relu")),
        "rounds": rounds,
        "cases": [train(rounds, activation, algo) for activation, algo in CASES],
    }
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in reference.items())
    print("{\n" + ",\n".join(lines) + "\n}")


if __name__ == "__main__":
    main()
