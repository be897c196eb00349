"""Trains tiny DrQ-v2 runs with PyTorch, for tests/numeric/test_off_policy_reference.c.

    python tests/reference/reference_drq.py > tests/data/drq.json

Only the random bits are shared with Rondo. As in the paper, the encoder, the actor and the critic
have an Adam each, and a shift is a crop of an image whose edges were extended.
"""

import copy
import json
import random
import struct
from dataclasses import asdict, dataclass
from typing import NamedTuple

import torch
from reference_off_policy import (
    ACTIONS,
    ENVS,
    HIGH,
    LOW,
    ROLLOUT,
    ROUNDS,
    Algo,
    draw_normals,
    draw_subset,
    flat,
    values,
    weights_of,
)
from reference_shared import (
    FIRST,
    MIDDLE,
    RNG_POLICY_NOISE,
    RNG_SAMPLE,
    RNG_TARGET_NOISE,
    SEED,
    TERMINAL,
    TRUNCATED,
    follow,
    invent_round,
    mean_metrics,
    random_bits,
)
from torch import Tensor, nn

HEIGHT, WIDTH, COLORS, HISTORY = 5, 7, 3, 3
FILTERS, FEATURES, TRUNK, HIDDEN = 3, 6, 5, 6
TRIES = 64


@dataclass
class Drq(Algo):
    shift: int = 2
    noise: float = 1.0
    noise_end: float = 0.1
    noise_steps: int = 30
    noise_clip: float = 0.6
    pre_tanh_penalty: float = 0


# The settings, and the width of the critics' hidden layer if it is their own.
CASES = [
    (Drq("drq", n_step=3), 0),
    (Drq("drq", critics=1, shift=0, reward_scale=0.5, pre_tanh_penalty=0.3), 0),
    (Drq("drq", critics=5, target_critics=2, actor_every=2, n_step=2, shift=6), 0),
    (Drq("drq", critic_lr=0.008), 9),
]


class Record(NamedTuple):
    stream: int
    kind: int
    action: list[float]
    reward: float
    frame: bytes

    def packed(self) -> bytes:
        """As common/data/record.h lays it out."""
        header = struct.pack("<ffHHI", self.reward, 0, self.stream, 0, self.kind)
        padding = bytes(-len(self.frame) % 4)
        return header + struct.pack(f"<{ACTIONS}f", *self.action) + self.frame + padding


def invent_record(rng: random.Random, stream: int, kind: int) -> Record:
    action = [rng.uniform(low, high) for low, high in zip(LOW, HIGH, strict=True)]
    frame = rng.randbytes(HEIGHT * WIDTH * COLORS)
    return Record(stream, kind, action, rng.uniform(-2, 2), frame)


def stacks_of(stream: list[Record]) -> list[Tensor]:
    """Each record's observation, [channels, height, width]. A reset repeats the first frame."""
    stacks = []
    frames: list[Tensor] = []
    for record in stream:
        frame = torch.tensor(list(record.frame)).view(HEIGHT, WIDTH, COLORS).permute(2, 0, 1)
        frames = [frame] * HISTORY if record.kind == FIRST else [*frames[1:], frame]
        stacks.append(torch.cat(frames).double())
    return stacks


def transitions_of(stream: list[Record], algo: Drq) -> list[list[Tensor] | None]:
    """For each record, [obs, action, reward, discount, next_obs] if a whole one starts there."""
    stacks = stacks_of(stream)

    def transition(start: int) -> list[Tensor] | None:
        if stream[start].kind not in (FIRST, MIDDLE):
            return None
        reward = 0.0
        for steps, record in enumerate(stream[start + 1 :], 1):
            reward += algo.reward_scale * algo.gamma ** (steps - 1) * record.reward
            if record.kind != MIDDLE or steps == algo.n_step:
                discount = 0.0 if record.kind == TERMINAL else algo.gamma**steps
                outcome = map(torch.tensor, (stream[start + 1].action, reward, discount))
                return [stacks[start], *outcome, stacks[start + steps]]
        return None

    return [transition(start) for start in range(len(stream))]


def draw_batch(replay: list[Record], algo: Drq, update: int) -> list[Tensor]:
    streams = ([record for record in replay if record.stream == s] for s in range(ENVS))
    held = [transition for stream in streams for transition in transitions_of(stream, algo)]
    batch = []
    for row in range(algo.batch):
        tries = (held[random_bits(RNG_SAMPLE, row, update, i) % len(held)] for i in range(TRIES))
        batch.append(next(transition for transition in tries if transition))
    return [torch.stack(column) for column in zip(*batch, strict=True)]


def augment(images: Tensor, pad: int, update: int, draw: int) -> Tensor:
    crops = []
    for row, image in enumerate(nn.functional.pad(images, [pad] * 4, "replicate")):
        bits = random_bits(RNG_SAMPLE, row, update, TRIES + draw)
        y, x = (half * (2 * pad + 1) >> 32 for half in (bits & 0xFFFFFFFF, bits >> 32))
        crops.append(image[:, y : y + HEIGHT, x : x + WIDTH])
    return torch.stack(crops)


def make_trunk() -> nn.Sequential:
    return nn.Sequential(nn.Linear(FEATURES, TRUNK), nn.LayerNorm(TRUNK), nn.Tanh())


def make_head(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Critic(nn.Module):
    def __init__(self, count: int, hidden: int) -> None:
        super().__init__()
        self.trunk = make_trunk()
        self.heads = [make_head(TRUNK + ACTIONS, hidden, 1) for _ in range(count)]
        self.registered = nn.ModuleList(self.heads)

    def forward(self, features: Tensor, action: Tensor) -> Tensor:
        return values(self.heads, self.trunk(features), action)


def descend(loss: Tensor, *adams: torch.optim.Adam) -> None:
    for adam in adams:
        adam.zero_grad()
    torch.autograd.backward(loss)
    for adam in adams:
        adam.step()


class Agent:
    def __init__(self, algo: Drq, critic_hidden: int) -> None:
        torch.manual_seed(SEED)
        self.algo = algo
        self.encoder = nn.Sequential(
            *(nn.Conv2d(HISTORY * COLORS, FILTERS, 3, 2), nn.ReLU()),
            *(nn.Conv2d(FILTERS, FILTERS, 2), nn.ReLU()),
        )
        self.actor = nn.Sequential(make_trunk(), make_head(TRUNK, HIDDEN, ACTIONS), nn.Tanh())
        self.critic = Critic(algo.critics, critic_hidden or HIDDEN)
        networks = self.encoder, self.critic, self.actor
        for tensor in nn.ModuleList(networks).parameters():
            tensor.data = tensor.data.round(decimals=3)
        self.target = copy.deepcopy(self.critic)
        self.adams = [torch.optim.Adam(network.parameters()) for network in networks]
        self.std = algo.noise
        self.latest: dict[str, Tensor] = {}

    def follow_schedules(self, steps: int) -> None:
        algo = self.algo
        actor_lr, critic_lr = algo.rates(steps)
        for adam, lr in zip(self.adams, (critic_lr, critic_lr, actor_lr), strict=True):
            adam.param_groups[0]["lr"] = lr
        self.std = algo.noise + (algo.noise_end - algo.noise) * steps / algo.noise_steps

    def encode(self, images: Tensor) -> Tensor:
        maps: Tensor = self.encoder(images / 255 - 0.5)
        return maps.permute(0, 2, 3, 1).flatten(1)

    def act(self, features: Tensor, purpose: int, update: int) -> Tensor:
        noise = self.std * draw_normals(purpose, len(features), update)
        clip = self.algo.noise_clip
        action: Tensor = self.actor(features) + noise.clamp(-clip, clip)
        return action + (action.clamp(-1, 1) - action).detach()

    def update(self, replay: list[Record], update: int) -> dict[str, float]:
        algo = self.algo
        encoder_adam, critic_adam, actor_adam = self.adams
        obs, action, reward, discount, next_obs = draw_batch(replay, algo, update)
        features = self.encode(augment(obs, algo.shift, update, 0))
        with torch.no_grad():
            later = self.encode(augment(next_obs, algo.shift, update, 1))
            next_q = self.target(later, self.act(later, RNG_TARGET_NOISE, update))
            wanted = reward + discount * next_q[:, draw_subset(algo, update)].amin(1)
        low, high = torch.tensor(LOW), torch.tensor(HIGH)
        q = self.critic(features, 2 * (action - low) / (high - low) - 1)
        losses = (q - wanted.unsqueeze(1)).square().mean(0)
        descend(losses.sum(), encoder_adam, critic_adam)
        self.latest |= {"q": q, "target": wanted, "critic_loss": losses}

        if update % algo.actor_every == 0:
            features = features.detach()
            q = self.critic(features, self.act(features, RNG_POLICY_NOISE, update))
            self.latest["actor_loss"] = -(q.mean(1) if algo.target_critics else q.amin(1)).mean()
            penalty = algo.pre_tanh_penalty * self.actor[:-1](features).square().mean()
            descend(self.latest["actor_loss"] + penalty, actor_adam)
        follow(self.target, self.critic, algo.tau)
        return {name: value.mean().item() for name, value in self.latest.items()}

    def pieces(self) -> dict[str, list[float]]:
        """By the names of Rondo's state."""
        kernels = [t.permute(2, 3, 1, 0) if t.dim() == 4 else t for t in self.encoder.parameters()]
        return {
            "encoder.weights": flat(kernels),
            "actor.weights": weights_of([self.actor]),
            "trunk.weights": weights_of([self.critic.trunk]),
            "trunk.target": weights_of([self.target.trunk]),
            "critics.weights": weights_of(self.critic.heads),
            "critics.target": weights_of(self.target.heads),
        }


def train(rounds: list[list[Record]], algo: Drq, critic_hidden: int) -> dict[str, object]:
    agent = Agent(algo, critic_hidden)
    initial = agent.pieces()
    replay: list[Record] = []
    metrics = []
    for number, records in enumerate(rounds):
        replay += records
        agent.follow_schedules(number * ENVS * ROLLOUT)
        per_update = [agent.update(replay, number * algo.updates + i) for i in range(algo.updates)]
        metrics.append(mean_metrics(per_update) | algo.rate_metrics(number * ENVS * ROLLOUT))
    final = agent.pieces()
    assert all(final[name] != initial[name] for name in final), "a network did not learn"

    settings = (
        f"run.seed={SEED} run.shards=1 run.envs={ENVS} run.rollout={ROLLOUT} replay.start=0 "
        f"net.encoder=conv {FILTERS}x3 stride 2, conv {FILTERS}x2 "
        f"net.trunk={TRUNK} net.hidden={HIDDEN} net.critic_hidden={critic_hidden or 'none'} "
    ) + " ".join(f"algo.{key}={value}" for key, value in asdict(algo).items())
    return {"settings": settings, "initial": initial, "metrics": metrics, "final": final}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    rng = random.Random(SEED)
    rounds = [
        invent_round(rng, invent_record, ENVS, ROLLOUT, number == 0) for number in range(ROUNDS)
    ]
    assert {TERMINAL, TRUNCATED} <= {record.kind for records in rounds for record in records}
    packed = [b"".join(record.packed() for record in records).hex() for records in rounds]
    runs = ",\n".join(json.dumps(train(rounds, *case), separators=(",", ":")) for case in CASES)
    print(f'{{"rounds": {json.dumps(packed)},\n"runs": [\n{runs}]}}')


if __name__ == "__main__":
    main()
