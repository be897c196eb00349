"""Trains tiny SAC, REDQ and TD3 runs with PyTorch, for tests/numeric/test_off_policy_reference.c.

    python tests/reference/reference_off_policy.py > tests/data/off_policy.json

Only the random bits are shared with Rondo. Each critic here is a network of its own.
"""

import copy
import json
import math
import random
import struct
from dataclasses import asdict, dataclass
from typing import NamedTuple

import torch
from reference_shared import (
    ALIGNMENT,
    FIRST,
    MIDDLE,
    RNG_POLICY_NOISE,
    RNG_SAMPLE,
    RNG_TARGET_CRITICS,
    RNG_TARGET_NOISE,
    SEED,
    TERMINAL,
    follow,
    invent_round,
    mean_metrics,
    random_bits,
    rounded,
)
from torch import Tensor, nn
from torch.distributions import Normal, TanhTransform

ENVS, ROLLOUT, ROUNDS = 2, 6, 3
HEIGHT, WIDTH, FILTERS, HIDDEN = 2, 3, 2, (4, 4)
LOW, HIGH = (-2.0, 0.0), (2.0, 1.0)
ACTIONS = len(LOW)


@dataclass
class Algo:
    """The settings of the section "algo" that both algorithms have."""

    name: str
    critics: int = 2
    target_critics: int = 0
    actor_every: int = 1
    n_step: int = 1
    reward_scale: float = 1.0
    lr: float = 0.02
    lr_end: float = 0.005
    lr_steps: int = 30
    lr_schedule: str = "linear"
    gamma: float = 0.9
    tau: float = 0.1
    batch: int = 8
    updates: int = 3
    critic_lr: float = 0

    def rates(self, steps: int) -> tuple[float, float]:
        """The actor's and the critics'."""
        left = 1 - (1 - self.lr_end / self.lr) * min(steps / self.lr_steps, 1.0)
        return self.lr * left, (self.critic_lr or self.lr) * left

    def rate_metrics(self, steps: int) -> dict[str, float]:
        actor, critics = map(rounded, self.rates(steps))
        return {"lr": actor, "critic_lr": critics} if self.critic_lr else {}


@dataclass
class Sac(Algo):
    temperature: float = 0.5
    learn_temperature: bool = True
    target_entropy: float = 0.2


@dataclass
class Td3(Algo):
    target_noise: float = 0.7
    noise_clip: float = 0.9


class Case(NamedTuple):
    algo: Algo
    activation: str = "relu"
    layer_norm: bool = False
    convolution: bool = False
    wide: bool = False  # the first action's log std starts past its limit
    critic_hidden: tuple[int, ...] = ()


CASES = [
    Case(Sac("sac")),
    Case(Sac("sac", critics=1, n_step=3, learn_temperature=False), "tanh", wide=True),
    Case(Sac("sac", critics=5, target_critics=2, actor_every=4), "tanh", layer_norm=True),
    Case(Sac("sac", critics=3, reward_scale=0.5), "tanh", convolution=True),
    Case(Td3("td3", actor_every=2)),
    Case(Td3("td3", critics=4, target_critics=3, actor_every=2, n_step=2), convolution=True),
    Case(Sac("sac", critic_lr=0.05), "tanh", convolution=True, critic_hidden=(6, 3, 5)),
    Case(Td3("td3", actor_every=2, critic_lr=0.007), critic_hidden=(7,)),
]


class Record(NamedTuple):
    stream: int
    kind: int
    action: list[float]
    reward: float
    frame: list[float]

    def packed(self) -> bytes:
        """As common/data/record.h lays it out."""
        header = struct.pack("<ffHHI", self.reward, 0, self.stream, 0, self.kind)
        return header + struct.pack(f"<{ACTIONS + HEIGHT * WIDTH}f", *self.action, *self.frame)


class Transition(NamedTuple):
    obs: list[float]
    action: list[float]
    reward: float
    discount: float
    next_obs: list[float]


def invent_record(rng: random.Random, stream: int, kind: int) -> Record:
    action = [rng.uniform(low, high) for low, high in zip(LOW, HIGH, strict=True)]
    frame = [rng.uniform(-2, 2) for _ in range(HEIGHT * WIDTH)]
    return Record(stream, kind, action, rng.uniform(-2, 2), frame)


def transition_from(records: list[Record], algo: Algo) -> Transition | None:
    """The transition that starts at the first of a stream's `records`, if it is whole."""
    if records[0].kind not in (FIRST, MIDDLE):
        return None
    reward = 0.0
    for steps, record in enumerate(records[1:], 1):
        reward += algo.reward_scale * algo.gamma ** (steps - 1) * record.reward
        if record.kind != MIDDLE or steps == algo.n_step:
            discount = 0.0 if record.kind == TERMINAL else algo.gamma**steps
            return Transition(records[0].frame, records[1].action, reward, discount, record.frame)
    return None


def draw_batch(replay: list[Record], algo: Algo, update: int) -> list[Tensor]:
    streams = [[record for record in replay if record.stream == s] for s in range(ENVS)]
    held = [transition_from(stream[i:], algo) for stream in streams for i in range(len(stream))]
    batch = []
    for row in range(algo.batch):
        tries = (held[random_bits(RNG_SAMPLE, row, update, i) % len(held)] for i in range(64))
        batch.append(next(transition for transition in tries if transition))
    return [torch.tensor(column) for column in zip(*batch, strict=True)]


def draw_normals(purpose: int, rows: int, update: int) -> Tensor:
    def normal(bits: int) -> float:
        radius = math.sqrt(-2 * math.log(1 - (bits >> 40) / 2**24))
        return radius * math.cos(2 * math.pi * (bits >> 8 & 0xFFFFFF) / 2**24)

    draws = [normal(random_bits(purpose, i, update)) for i in range(rows * ACTIONS)]
    return torch.tensor(draws).view(rows, ACTIONS)


def draw_subset(algo: Algo, update: int) -> list[int]:
    chosen: list[int] = []
    for critic in range(algo.critics):
        share = (random_bits(RNG_TARGET_CRITICS, critic, update) & 0xFFFFFFFF) / 2**32
        if share * (algo.critics - critic) < (algo.target_critics or algo.critics) - len(chosen):
            chosen.append(critic)
    return chosen


def make_net(case: Case, inputs: int, hidden: tuple[int, ...], outputs: int) -> nn.Sequential:
    net = nn.Sequential()
    for width in hidden:
        net.append(nn.Linear(inputs, width))
        net.append(nn.LayerNorm(width) if case.layer_norm else nn.Identity())
        net.append(nn.ReLU() if case.activation == "relu" else nn.Tanh())
        inputs = width
    return net.append(nn.Linear(inputs, outputs))


def flat(tensors: list[Tensor]) -> list[float]:
    """Each tensor is padded to a cache line."""
    padded = (nn.functional.pad(t.flatten(), (0, -t.numel() % ALIGNMENT)) for t in tensors)
    return [rounded(x) or 0 for tensor in padded for x in tensor.tolist()]


def weights_of(critics: list[nn.Sequential]) -> list[float]:
    """Rondo keeps a layer's weights as [E, in, out], and the first layer's as [in, E, out]."""
    roles = zip(*(critic.parameters() for critic in critics), strict=True)
    return flat([torch.stack([t.t() for t in role], int(i == 0)) for i, role in enumerate(roles)])


class Agent:
    def __init__(self, case: Case) -> None:
        torch.manual_seed(SEED)
        self.case, self.algo = case, case.algo
        self.encoder = nn.Conv2d(1, FILTERS, 2)
        features = self.encode(torch.zeros(1, HEIGHT * WIDTH)).numel()
        outputs = ACTIONS * (2 if isinstance(self.algo, Sac) else 1)
        self.actor = make_net(case, features, HIDDEN, outputs)
        inputs, hidden = features + ACTIONS, case.critic_hidden or HIDDEN
        self.critics = [make_net(case, inputs, hidden, 1) for _ in range(self.algo.critics)]
        for tensor in nn.ModuleList([self.encoder, self.actor, *self.critics]).parameters():
            tensor.data = tensor.data.round(decimals=3)
        if case.wide:
            list(self.actor.parameters())[-1].data[ACTIONS] = 4
        self.target_actor, self.targets = copy.deepcopy((self.actor, self.critics))
        temperature = self.algo.temperature if isinstance(self.algo, Sac) else 1.0
        self.log_temperature = nn.Parameter(torch.tensor(temperature).log())
        self.critic_adam = torch.optim.Adam(
            nn.ModuleList([self.encoder, *self.critics]).parameters()
        )
        self.actor_adam = torch.optim.Adam([*self.actor.parameters(), self.log_temperature])
        self.latest: dict[str, Tensor] = {}

    def encode(self, obs: Tensor) -> Tensor:
        if not self.case.convolution:
            return obs
        maps: Tensor = self.encoder(obs.view(-1, 1, HEIGHT, WIDTH))
        return maps.tanh().permute(0, 2, 3, 1).flatten(1)

    def sample(self, features: Tensor, purpose: int, update: int) -> tuple[Tensor, Tensor]:
        mean, log_std = self.actor(features).chunk(2, dim=1)
        gaussian = Normal(mean, log_std.clamp(-20, 2).exp())
        draw = mean + gaussian.scale * draw_normals(purpose, len(features), update)
        log_det = TanhTransform().log_abs_det_jacobian(draw, draw.tanh())
        return draw.tanh(), (gaussian.log_prob(draw) - log_det).sum(1)

    def next_value(self, features: Tensor, update: int) -> Tensor:
        algo = self.algo
        if isinstance(algo, Td3):
            noise = algo.target_noise * draw_normals(RNG_TARGET_NOISE, algo.batch, update)
            noise = noise.clamp(-algo.noise_clip, algo.noise_clip)
            action, bonus = (self.target_actor(features).tanh() + noise).clamp(-1, 1), 0
        else:
            action, log_prob = self.sample(features, RNG_TARGET_NOISE, update)
            bonus = -self.log_temperature.exp() * log_prob
        chosen = [self.targets[critic] for critic in draw_subset(algo, update)]
        return values(chosen, features, action).amin(1) + bonus

    def improve_actor(self, features: Tensor, update: int) -> None:
        algo = self.algo
        if isinstance(algo, Sac):
            action, log_prob = self.sample(features, RNG_POLICY_NOISE, update)
        else:
            action = self.actor(features).tanh()
        q = values(self.critics, features, action)
        usual = q.amin(1) if isinstance(algo, Sac) else q[:, 0]
        loss = self.latest["actor_loss"] = -(q.mean(1) if algo.target_critics else usual).mean()
        if isinstance(algo, Sac):
            temperature, entropy = self.log_temperature.exp().detach(), -log_prob.mean()
            loss = loss - temperature * entropy
            self.latest |= {"actor_loss": loss, "entropy": entropy, "temperature": temperature}
            if algo.learn_temperature:
                excess = entropy.detach() - algo.target_entropy * ACTIONS
                loss = loss + self.log_temperature * excess
        descend(self.actor_adam, loss)
        follow(self.target_actor, self.actor, algo.tau)

    def update(self, replay: list[Record], update: int) -> dict[str, float]:
        algo = self.algo
        obs, action, reward, discount, next_obs = draw_batch(replay, algo, update)
        with torch.no_grad():
            wanted = reward + discount * self.next_value(self.encode(next_obs), update)
        features, low, high = self.encode(obs), torch.tensor(LOW), torch.tensor(HIGH)
        q = values(self.critics, features, 2 * (action - low) / (high - low) - 1)
        losses = (q - wanted.unsqueeze(1)).square().mean(0)
        descend(self.critic_adam, losses.sum())
        self.latest |= {"q": q, "target": wanted, "critic_loss": losses}

        actors_turn = update % algo.actor_every == 0
        if actors_turn:
            self.improve_actor(features.detach(), update)
        if actors_turn or isinstance(algo, Sac):
            follow(nn.ModuleList(self.targets), nn.ModuleList(self.critics), algo.tau)
        return {name: value.mean().item() for name, value in self.latest.items()}

    def pieces(self) -> dict[str, list[float]]:
        """By the names of Rondo's state."""
        pieces = {
            "actor.weights": weights_of([self.actor]),
            "critics.weights": weights_of(self.critics),
            "critics.target": weights_of(self.targets),
        }
        if self.case.convolution:
            kernel, bias = self.encoder.parameters()
            pieces["encoder.weights"] = flat([kernel.permute(2, 3, 1, 0), bias])
        if isinstance(self.algo, Td3):
            pieces["actor.target"] = weights_of([self.target_actor])
        return pieces


def values(critics: list[nn.Sequential], features: Tensor, action: Tensor) -> Tensor:
    return torch.cat([critic(torch.cat([features, action], 1)) for critic in critics], 1)


def descend(adam: torch.optim.Adam, loss: Tensor) -> None:
    adam.zero_grad()
    torch.autograd.backward(loss)
    adam.step()


def settings_of(case: Case) -> str:
    sections = {
        "run": {"seed": SEED, "shards": 1, "envs": ENVS, "rollout": ROLLOUT},
        "algo": asdict(case.algo),
        "replay": {"start": 0},
        "net": {
            "hidden": ",".join(map(str, HIDDEN)),
            "critic_hidden": ",".join(map(str, case.critic_hidden)) or "none",
            "activation": case.activation,
            "layer_norm": case.layer_norm,
            "encoder": f"conv {FILTERS}x2 tanh" if case.convolution else "none",
        },
    }
    return " ".join(f"{s}.{k}={v}" for s, keys in sections.items() for k, v in keys.items()).lower()


def train(rounds: list[list[Record]], case: Case) -> dict[str, object]:
    algo, agent = case.algo, Agent(case)
    initial = agent.pieces()
    replay: list[Record] = []
    metrics = []
    for number, records in enumerate(rounds):
        replay += records
        steps = number * ENVS * ROLLOUT
        for adam, lr in zip((agent.actor_adam, agent.critic_adam), algo.rates(steps), strict=True):
            adam.param_groups[0]["lr"] = lr
        per_update = [agent.update(replay, number * algo.updates + i) for i in range(algo.updates)]
        metrics.append(mean_metrics(per_update) | algo.rate_metrics(steps))
    final = agent.pieces()
    return {"settings": settings_of(case), "initial": initial, "metrics": metrics, "final": final}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    rng = random.Random(SEED)
    rounds = [
        invent_round(rng, invent_record, ENVS, ROLLOUT, number == 0) for number in range(ROUNDS)
    ]
    packed = [b"".join(record.packed() for record in records).hex() for records in rounds]
    runs = ",\n".join(json.dumps(train(rounds, case), separators=(",", ":")) for case in CASES)
    print(f'{{"rounds": {json.dumps(packed)},\n"runs": [\n{runs}]}}')


if __name__ == "__main__":
    main()
