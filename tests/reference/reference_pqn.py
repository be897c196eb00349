"""Trains tiny PQN runs with PyTorch, for tests/numeric/test_on_policy_reference.c.

    python tests/reference/reference_pqn.py > tests/data/pqn.json

Only the order of an epoch is shared with Rondo, so that both see the same minibatches.
"""

import itertools
import json
import math
import random
import struct
from dataclasses import dataclass

import torch
from reference_on_policy import SEED, Statistics, shuffled
from reference_shared import (
    ALIGNMENT,
    FIRST,
    MIDDLE,
    TERMINAL,
    TRUNCATED,
    invent_round,
    mean_metrics,
    rounded,
)
from torch import Tensor, nn

ENVS, ROLLOUT, ROUNDS, BATCH, EPOCHS = 2, 7, 3, 5, 2
HEIGHT, WIDTH, CHANNELS, FILTERS, HIDDEN, ACTIONS = 3, 4, 2, 4, 5, 4
SIZE = HEIGHT * WIDTH * CHANNELS
LR, GAMMA, REWARD_SCALE = 0.05, 0.9, 0.7


@dataclass
class Case:
    masked: bool
    convolutions: int
    normalized: bool  # observations and rewards
    trace: float  # lambda
    clip_norm: float


CASES = [Case(False, 0, False, 0.65, 0), Case(True, 1, True, 0.9, 1), Case(True, 2, False, 0.3, 2)]


@dataclass
class Record:
    stream: int
    kind: int
    action: int
    reward: float
    frame: list[float]
    mask: list[int]

    def pack(self, masked: bool) -> bytes:
        header = struct.pack("<ffHHIi", self.reward, 0, self.stream, 0, self.kind, self.action)
        return header + struct.pack(f"<{SIZE}f", *self.frame) + bytes(self.mask) * masked


# An observation, and the record that the step from it led to.
Step = tuple[Record, Record]


class Network(nn.Module):
    def __init__(self, case: Case) -> None:
        super().__init__()
        self.normalized, self.seen = case.normalized, Statistics(SIZE)
        n = case.convolutions
        inputs = [CHANNELS, FILTERS][:n]
        self.convs = nn.ModuleList(nn.Conv2d(channels, FILTERS, 2) for channels in inputs)
        self.norms = nn.ModuleList(nn.LayerNorm(FILTERS) for _ in inputs)
        features = (HEIGHT - n) * (WIDTH - n) * FILTERS if n else SIZE
        self.dense = nn.Sequential(
            nn.Linear(features, HIDDEN), nn.LayerNorm(HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, ACTIONS)
        )

    def forward(self, records: list[Record]) -> Tensor:
        x = torch.tensor([record.frame for record in records])
        if self.normalized:
            x = ((x - self.seen.mean) * self.seen.scale).clamp(-10, 10)
        x = x.view(-1, HEIGHT, WIDTH, CHANNELS)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = norm(conv(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)).relu()
        return self.dense(x.flatten(1))

    def flat(self) -> list[float]:
        """As Rondo lays out q.weights."""
        tensors = []
        for conv, norm in zip(self.convs, self.norms, strict=True):
            tensors += [conv.weight.permute(2, 3, 1, 0), conv.bias, norm.weight, norm.bias]
        tensors += [p.t() for p in self.dense.parameters()]
        tensors += [self.seen.mean, self.seen.scale] if self.normalized else []
        padded = (t.flatten().tolist() + [0] * (-t.numel() % ALIGNMENT) for t in tensors)
        return [rounded(x) for values in padded for x in values]


class Player:
    """Invents the records, and keeps what a stream carries from round to round."""

    def __init__(self, case: Case) -> None:
        self.case, self.rng = case, random.Random(SEED)
        self.latest: dict[int, Record] = {}
        self.running_returns, self.returns = [0.0] * ENVS, Statistics(1)
        self.streams: list[list[Step]] = []

    def invent(self, rng: random.Random, stream: int, kind: int) -> Record:
        """A final mask is often empty."""
        mask = [int(not self.case.masked or rng.random() < 0.4) for _ in range(ACTIONS)]
        if kind in (FIRST, MIDDLE):
            mask[rng.randrange(ACTIONS)] = 1
        elif self.case.masked and rng.random() < 0.5:
            mask = [0] * ACTIONS
        frame = [rng.randint(-64, 192) / 64 for _ in range(SIZE)]
        record = Record(stream, kind, 0, 0, frame, mask)
        if kind != FIRST:
            before = self.latest[stream]
            record.action = rng.choice([a for a in range(ACTIONS) if before.mask[a]])
            record.reward = rng.randint(-64, 128) / 64
            self.streams[stream].append((before, record))
        self.latest[stream] = record
        return record

    def play(self) -> bytes:
        self.streams = [[] for _ in range(ENVS)]
        records = invent_round(self.rng, self.invent, ENVS, ROLLOUT, not self.latest)
        return b"".join(record.pack(self.case.masked) for record in records)

    def reward_factor(self) -> float:
        values = []
        for _, end in itertools.chain(*self.streams):
            values.append([GAMMA * self.running_returns[end.stream] + end.reward])
            self.running_returns[end.stream] = values[-1][0] * (end.kind == MIDDLE)
        self.returns.add(torch.tensor(values))
        return REWARD_SCALE * (self.returns.scale.item() if self.case.normalized else 1)


def needing_values(steps: list[Step]) -> list[Record]:
    last = steps[-1][1]
    stops = [end for _, end in steps if end.kind == TRUNCATED] + [last] * (last.kind == MIDDLE)
    return [start for start, _ in steps] + stops


@torch.no_grad()
def lambda_return(net: Network, steps: list[Step], trace: float, reward_factor: float) -> float:
    """Of the first step, as the weighted mean of its n-step returns."""
    total = rewards = 0.0
    for n, (_, end) in enumerate(steps, 1):
        rewards += GAMMA ** (n - 1) * reward_factor * end.reward
        q = net([end])[0].tolist()
        allowed = list(itertools.compress(q, end.mask)) or q
        n_step = rewards + GAMMA**n * max(allowed) * (end.kind != TERMINAL)
        if end.kind != MIDDLE or n == len(steps):
            return total + trace ** (n - 1) * n_step
        total += (1 - trace) * trace ** (n - 1) * n_step
    raise ValueError("no steps")


def backward(net: Network, batch: list[tuple[Step, float]], clip_norm: float) -> dict[str, float]:
    actions = torch.tensor([[end.action] for (_, end), _ in batch])
    q = net([start for (start, _), _ in batch]).gather(1, actions)[:, 0]
    target = torch.tensor([target for _, target in batch])
    loss = 0.5 * nn.functional.mse_loss(q, target)
    net.zero_grad()
    loss.backward()
    norm = nn.utils.clip_grad_norm_(net.parameters(), clip_norm or math.inf)
    metrics = {"q": q.mean(), "target": target.mean(), "loss": loss, "gradient_norm": norm}
    return {name: value.item() for name, value in metrics.items()}


def settings_of(case: Case) -> str:
    normalized = str(case.normalized).lower()
    encoder = ", ".join([f"conv {FILTERS}x2"] * case.convolutions) or "none"
    return (
        f"algo.name=pqn algo.lr={LR} algo.lr_schedule=linear algo.gamma={GAMMA} "
        f"algo.lambda={case.trace} algo.batch={BATCH} algo.epochs={EPOCHS} "
        f"algo.clip_norm={case.clip_norm} algo.reward_scale={REWARD_SCALE} "
        f"algo.normalize_observations={normalized} algo.normalize_rewards={normalized} "
        f"run.seed={SEED} run.shards=1 run.envs={ENVS} run.rollout={ROLLOUT} "
        f"run.steps={ENVS * ROLLOUT * ROUNDS} "
        f"net.hidden={HIDDEN} net.layer_norm=true net.encoder={encoder}"
    )


def train(case: Case) -> dict[str, object]:
    torch.manual_seed(SEED)
    net, player = Network(case), Player(case)
    for parameter in net.parameters():
        parameter.data = ((parameter.data + 0.2 * torch.randn_like(parameter)) * 64).round() / 64
    initial, radam, rounds = net.flat(), torch.optim.RAdam(net.parameters()), []
    minibatches = math.ceil(ENVS * ROLLOUT / BATCH)
    for number in range(ROUNDS):
        radam.param_groups[0]["lr"] = LR * (1 - number / ROUNDS)
        records, factor = player.play(), player.reward_factor()
        net.seen.add(torch.tensor([r.frame for s in player.streams for r in needing_values(s)]))
        samples = [
            (step, lambda_return(net, stream[t:], case.trace, factor))
            for stream in player.streams
            for t, step in enumerate(stream)
        ]
        per_update = []
        for epoch in range(EPOCHS):
            order = [samples[i] for i in shuffled(number * EPOCHS + epoch, len(samples))]
            for i in range(minibatches):
                batch = order[len(order) * i // minibatches : len(order) * (i + 1) // minibatches]
                per_update.append(backward(net, batch, case.clip_norm))
                radam.step()
        rounds.append({"records": records.hex(), "metrics": mean_metrics(per_update)})
    return {
        "masked": case.masked,
        "settings": settings_of(case),
        "initial": initial,
        "rounds": rounds,
        "final": net.flat(),
    }


def main() -> None:
    torch.set_default_dtype(torch.float64)
    print("[\n" + ",\n".join(json.dumps(train(case)) for case in CASES) + "\n]")


if __name__ == "__main__":
    main()
