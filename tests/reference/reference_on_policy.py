"""Trains tiny PPO and IMPALA runs with PyTorch, for tests/numeric/test_on_policy_reference.c.

    python tests/reference/reference_on_policy.py > tests/data/on_policy.json

Only the order of an epoch is shared with Rondo, so that both see the same minibatches.
"""

import json
import math
import random
import statistics
import struct
from dataclasses import asdict, dataclass, field
from typing import Any

import torch
from reference_shared import (
    ALIGNMENT,
    FIRST,
    MIDDLE,
    RNG_SAMPLE,
    TERMINAL,
    TRUNCATED,
    mean_metrics,
    mix,
    rounded,
    split,
)
from torch import Tensor, nn
from torch.distributions import Categorical, Normal

SEED, AGENTS, ROLLOUT, ROUNDS = 5, 2, 7, 3
HISTORY, FRAME, FILTERS, HIDDEN = 3, 2, 2, 4
CHOICES, LOW, HIGH = [3, 5], [-2.0, 0.0], [2.0, 1.0]


@dataclass
class Algo:
    """The settings of the section "algo" that both algorithms have."""

    name: str
    normalize_observations: bool
    normalize_rewards: bool
    normalize_advantages: bool
    clip_norm: float
    reward_scale: float = 0.7
    lr: float = 0.02
    gamma: float = 0.9
    entropy: float = 0.1
    value_weight: float = 0.4
    batch: int = 5
    epochs: int = 2
    adam_epsilon: float = 1e-5


@dataclass
class Ppo(Algo):
    """With the settings that are off by default."""

    value_clip: float = 0
    target_kl: float = 0
    recompute_advantages: bool = False


LAMBDA, CLIP, MAX_RHO, MAX_TRACE = 0.8, 0.3, 1.2, 0.9
OWN_SETTINGS = {
    "ppo": f"algo.clip={CLIP} algo.clip_schedule=linear",
    "impala": f"algo.max_rho={MAX_RHO} algo.max_trace={MAX_TRACE}",
}
ALL_OPTIONS: dict[str, Any] = {"value_clip": 0.03, "target_kl": 0.01, "recompute_advantages": True}
# Whether actions are continuous, whether there is an encoder, and the settings.
CASES = [
    (False, False, Algo("ppo", False, False, False, 0.0)),
    (True, False, Algo("ppo", True, True, True, 0.5)),
    (False, True, Algo("ppo", True, False, True, 1.0)),
    (False, False, Algo("impala", False, True, False, 0.5)),
    (True, True, Algo("impala", True, False, True, 0.0)),
    (True, False, Ppo("ppo", False, False, True, 0.5, adam_epsilon=0.01, value_clip=0.05)),
    (False, False, Ppo("ppo", True, False, True, 0.5, epochs=3, target_kl=0.004)),
    (True, True, Ppo("ppo", True, True, True, 0.5, epochs=3, **ALL_OPTIONS)),
]


@dataclass
class Step:
    obs: Tensor
    mask: list[int]
    action: list[float]
    log_prob: float
    reward: float
    kind: int
    next_obs: Tensor
    first_log_prob: float = 0.0  # under the policy that began the round
    value: float = 0.0
    advantage: float = 0.0
    target: float = 0.0


@dataclass
class Agent:
    """Invents one stream: as records for Rondo, and as steps for PyTorch."""

    stream: int
    continuous: bool
    rng: random.Random
    frames: list[list[float]] = field(default_factory=list)
    mask: list[int] = field(default_factory=list)
    running_return: float = 0.0

    def number(self, low: float, high: float) -> float:
        return round(self.rng.uniform(low, high) * 64) / 64

    def record(self, kind: int, action: list[float], log_prob: float, reward: float) -> bytes:
        frame = [self.number(-1, 3) for _ in range(FRAME)]
        self.frames = [frame] * HISTORY if kind == FIRST else [*self.frames[1:], frame]
        self.mask = [int(c == 1 or self.rng.random() < 0.6) for n in CHOICES for c in range(n)]
        form = "<ffHHI" + ("2f" if self.continuous else "2i") + f"{FRAME}f"
        packed = struct.pack(form, reward, log_prob, self.stream, 0, kind, *action, *frame)
        return packed if self.continuous else packed + bytes(self.mask)

    def choose(self) -> list[float]:
        if self.continuous:
            bounds = zip(LOW, HIGH, strict=True)
            return [min(max(self.number(a - 1, b + 1), a), b) for a, b in bounds]
        parts = self.mask[: CHOICES[0]], self.mask[CHOICES[0] :]
        return [self.rng.choice([c for c, allowed in enumerate(p) if allowed]) for p in parts]

    def play(self) -> tuple[bytes, list[Step]]:
        records, steps = b"" if self.frames else self.record(FIRST, [0, 0], 0, 0), []
        for _ in range(self.rng.randint(ROLLOUT - 3, ROLLOUT + 1)):
            obs, mask, action = torch.tensor(self.frames).flatten(), self.mask, self.choose()
            log_prob, reward = self.number(-3, -1), self.number(-1, 2)
            kind = self.rng.choice([MIDDLE] * 4 + [TERMINAL, TRUNCATED])
            records += self.record(kind, action, log_prob, reward)
            next_obs = torch.tensor(self.frames).flatten()
            steps.append(Step(obs, mask, action, log_prob, reward, kind, next_obs))
            if kind != MIDDLE:
                records += self.record(FIRST, [0, 0], 0, 0)
        return records, steps


class Statistics:
    """Of all rounds so far, each with the same weight."""

    def __init__(self, size: int) -> None:
        self.rounds: list[Tensor] = []
        self.mean, self.scale = torch.zeros(size), torch.ones(size)

    def add(self, values: Tensor) -> None:
        self.rounds.append(values)
        self.mean = torch.stack([r.mean(0) for r in self.rounds]).mean(0)
        variance = torch.stack([((r - self.mean) ** 2).mean(0) for r in self.rounds]).mean(0)
        self.scale = (variance + 1e-8).rsqrt()


def dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, outputs))


class Model(nn.Module):
    def __init__(self, continuous: bool, encoded: bool, normalized: bool) -> None:
        super().__init__()
        self.continuous, self.encoded, self.normalized = continuous, encoded, normalized
        features = (HISTORY - 1) * FILTERS if encoded else HISTORY * FRAME
        self.conv = nn.Conv1d(FRAME, FILTERS, 2)
        self.actor = dense(features, 2 if continuous else sum(CHOICES))
        self.critic = dense(features, 1)
        self.log_std = nn.Parameter(torch.tensor([-0.25, 0.125]))
        self.seen = Statistics(HISTORY * FRAME)

    def features(self, observations: list[Tensor]) -> Tensor:
        x = torch.stack(observations)
        if self.normalized:
            x = ((x - self.seen.mean) * self.seen.scale).clamp(-10, 10)
        if self.encoded:
            x = self.conv(x.view(-1, HISTORY, FRAME).mT).tanh().mT.flatten(1)
        return x

    def value(self, observations: list[Tensor]) -> Tensor:
        values: Tensor = self.critic(self.features(observations))
        return values[:, 0]

    def log_prob_and_entropy(self, steps: list[Step]) -> tuple[Tensor, Tensor]:
        outputs = self.actor(self.features([s.obs for s in steps]))
        action = torch.tensor([s.action for s in steps])
        if self.continuous:
            unit = 2 * (action - torch.tensor(LOW)) / (torch.tensor(HIGH) - torch.tensor(LOW)) - 1
            normal = Normal(outputs, self.log_std.exp())
            tail = torch.special.log_ndtr(-unit * (unit - outputs) / normal.scale)
            log_prob = torch.where(unit.abs() == 1, tail, normal.log_prob(unit))
            return log_prob.sum(1), normal.entropy().sum(1)
        logits = outputs.masked_fill(torch.tensor([s.mask for s in steps]) == 0, -math.inf)
        first, second = (Categorical(logits=part) for part in logits.split(CHOICES, 1))
        log_prob = first.log_prob(action[:, 0]) + second.log_prob(action[:, 1])
        return log_prob, first.entropy() + second.entropy()

    def flat(self) -> list[float]:
        """As Rondo lays out model.weights."""
        tensors = [self.conv.weight.permute(2, 1, 0), self.conv.bias] if self.encoded else []
        tensors += [p.t() for p in self.actor.parameters()]
        tensors += [self.log_std] if self.continuous else []
        tensors += [self.seen.mean, self.seen.scale] if self.normalized else []
        tensors += [p.t() for p in self.critic.parameters()]
        padded = (t.flatten().tolist() + [0] * (-t.numel() % ALIGNMENT) for t in tensors)
        return [rounded(x) for values in padded for x in values]


def shuffled(epoch: int, count: int) -> list[int]:
    key = split(split(split(mix(SEED), RNG_SAMPLE), 0), epoch)
    width = max((count - 1).bit_length(), 2)

    def permute(x: int) -> int:
        for bits in (split(key, i) for i in range(4)):
            x = (x * (bits | 1) + (bits >> 32)) % 2**width
            x ^= x >> width // 2
        return x if x < count else permute(x)

    return [permute(place) for place in range(count)]


@torch.no_grad()
def estimate(model: Model, steps: list[Step], algo: Algo) -> None:
    """GAE and V-trace for one stream, as the sums that their papers define."""
    values = model.value([s.obs for s in steps]).tolist()
    next_values = model.value([s.next_obs for s in steps]).tolist()
    now = model.log_prob_and_entropy(steps)[0].tolist()
    ratios = [math.exp(new - s.log_prob) for new, s in zip(now, steps, strict=True)]
    vtrace = algo.name == "impala"
    for t, step in enumerate(steps):
        next_values[t] *= step.kind != TERMINAL
    for start, step in enumerate(steps):
        step.value = step.target = values[start]
        weight = 1.0
        for t in range(start, len(steps)):
            td_error = steps[t].reward + algo.gamma * next_values[t] - values[t]
            step.target += weight * td_error * (min(ratios[t], MAX_RHO) if vtrace else 1)
            weight *= algo.gamma * LAMBDA * (min(ratios[t], MAX_TRACE) if vtrace else 1)
            weight *= steps[t].kind == MIDDLE
    for t, step in enumerate(steps):
        later = steps[t + 1].target if step.kind == MIDDLE and steps[t + 1 :] else next_values[t]
        step.advantage = (step.reward + algo.gamma * later if vtrace else step.target) - step.value


def estimate_round(model: Model, streams: list[list[Step]], algo: Algo) -> float:
    """Returns the explained variance."""
    for stream in streams:
        estimate(model, stream, algo)
    steps = [step for stream in streams for step in stream]
    if algo.normalize_advantages:
        advantages = [s.advantage for s in steps]
        mean, std = statistics.mean(advantages), statistics.pstdev(advantages)
        for step in steps:
            step.advantage = (step.advantage - mean) / (std + 1e-8)
    errors = statistics.pvariance(s.target - s.value for s in steps)
    return 1 - errors / statistics.pvariance(s.target for s in steps)


def backward(model: Model, batch: list[Step], algo: Algo, clip: float) -> dict[str, float]:
    log_prob, entropy = model.log_prob_and_entropy(batch)
    ratio = (log_prob - torch.tensor([s.log_prob for s in batch])).exp()
    advantage = torch.tensor([s.advantage for s in batch])
    if algo.name == "ppo":
        held = ratio.clamp(1 - clip, 1 + clip)
        policy_loss = -torch.min(ratio * advantage, held * advantage).mean()
    else:
        held = ratio.clamp(max=MAX_RHO)
        policy_loss = -(held.detach() * advantage * log_prob).mean()
    targets = torch.tensor([s.target for s in batch])
    values = model.value([s.obs for s in batch])
    errors = (values - targets).square()
    if isinstance(algo, Ppo) and algo.value_clip:
        old = torch.tensor([s.value for s in batch])
        near = old + (values - old).clamp(-algo.value_clip, algo.value_clip)
        errors = errors.maximum((near - targets).square())
    value_loss = errors.mean()
    model.zero_grad()
    torch.autograd.backward(
        policy_loss + algo.value_weight * value_loss - algo.entropy * entropy.mean()
    )
    norm = nn.utils.clip_grad_norm_(model.parameters(), algo.clip_norm or math.inf)
    return {
        "policy_loss": policy_loss.item(),
        "value_loss": value_loss.item(),
        "entropy": entropy.mean().item(),
        "kl": (ratio - 1 - ratio.log()).mean().item(),
        "clip_fraction": (held != ratio).double().mean().item(),
        "gradient_norm": norm.item(),
    }


@torch.no_grad()
def kl_from_first(model: Model, batch: list[Step]) -> float:
    first = torch.tensor([s.first_log_prob for s in batch])
    log_ratio = model.log_prob_and_entropy(batch)[0] - first
    return (log_ratio.expm1() - log_ratio).mean().item()


def needing_values(steps: list[Step]) -> list[Tensor]:
    stops = [s for s in steps if s.kind == TRUNCATED or (s is steps[-1] and s.kind == MIDDLE)]
    return [s.obs for s in steps] + [s.next_obs for s in stops]


def scale_rewards(
    agents: list[Agent], streams: list[list[Step]], returns: Statistics, algo: Algo
) -> None:
    values = []
    for agent, stream in zip(agents, streams, strict=True):
        for step in stream:
            values.append([algo.gamma * agent.running_return + step.reward])
            agent.running_return = values[-1][0] * (step.kind == MIDDLE)
    returns.add(torch.tensor(values))
    for step in (step for stream in streams for step in stream):
        step.reward *= algo.reward_scale * (returns.scale.item() if algo.normalize_rewards else 1)


def train_round(
    model: Model, adam: torch.optim.Adam, streams: list[list[Step]], algo: Algo, number: int
) -> dict[str, float]:
    left = 1 - number / ROUNDS
    adam.param_groups[0]["lr"] = algo.lr * left
    steps = [step for stream in streams for step in stream]
    minibatches = math.ceil(AGENTS * ROLLOUT / algo.batch)
    recompute = algo.recompute_advantages if isinstance(algo, Ppo) else algo.name == "impala"
    target_kl = algo.target_kl if isinstance(algo, Ppo) else 0
    for step, log_prob in zip(steps, model.log_prob_and_entropy(steps)[0].tolist(), strict=True):
        step.first_log_prob = log_prob
    per_update, stopped = [], False
    for epoch in range(algo.epochs):
        if epoch == 0 or recompute:
            explained = estimate_round(model, streams, algo)
        order = [steps[i] for i in shuffled(number * algo.epochs + epoch, len(steps))]
        for i in range(minibatches):
            batch = order[len(order) * i // minibatches : len(order) * (i + 1) // minibatches]
            metrics = backward(model, batch, algo, CLIP * left)
            if target_kl:
                stopped |= kl_from_first(model, batch) > 1.5 * target_kl
                metrics["skipped_fraction"] = float(stopped)
            per_update.append({"explained_variance": explained, **metrics})
            if not stopped:
                adam.step()
    return mean_metrics(per_update)


def settings_of(encoded: bool, algo: Algo) -> str:
    words = [f"algo.{key}={value}".lower() for key, value in asdict(algo).items()]
    words += [
        f"{OWN_SETTINGS[algo.name]} algo.lambda={LAMBDA} algo.lr_schedule=linear run.seed={SEED}",
        f"run.shards=1 run.envs=1 run.rollout={ROLLOUT} run.steps={ROLLOUT * ROUNDS}",
        f"net.hidden={HIDDEN} net.activation=tanh",
    ]
    return " ".join(words + [f"net.encoder=conv {FILTERS}x2 tanh"] * encoded)


def train(continuous: bool, encoded: bool, algo: Algo) -> dict[str, object]:
    torch.manual_seed(SEED)
    model = Model(continuous, encoded, algo.normalize_observations)
    for parameter in model.parameters():
        parameter.data = (parameter.data * 64).round() / 64
    initial, adam = model.flat(), torch.optim.Adam(model.parameters(), eps=algo.adam_epsilon)
    agents = [Agent(i, continuous, random.Random(SEED + i)) for i in range(AGENTS)]
    returns, rounds = Statistics(1), []
    for number in range(ROUNDS):
        played = [agent.play() for agent in agents]
        streams = [steps for _, steps in played]
        scale_rewards(agents, streams, returns, algo)
        metrics = train_round(model, adam, streams, algo, number)
        model.seen.add(torch.stack([obs for s in streams for obs in needing_values(s)]))
        rounds.append({"records": b"".join(r for r, _ in played).hex(), "metrics": metrics})
    return {
        "continuous": continuous,
        "settings": settings_of(encoded, algo),
        "initial": initial,
        "rounds": rounds,
        "final": model.flat(),
    }


def main() -> None:
    torch.set_default_dtype(torch.float64)
    print("[\n" + ",\n".join(json.dumps(train(*case)) for case in CASES) + "\n]")


if __name__ == "__main__":
    main()
