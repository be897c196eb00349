"""Trains tiny FlashSAC runs with PyTorch, for tests/numeric/test_off_policy_reference.c.

    python tests/reference/reference_flashsac.py > tests/data/flashsac.json

Only the random bits are shared with Rondo. Each critic here is a network of its own.
"""

import copy
import json
import random
import statistics
from dataclasses import asdict, dataclass
from typing import NamedTuple

import torch
from reference_off_policy import (
    ACTIONS,
    ENVS,
    HEIGHT,
    HIGH,
    LOW,
    ROLLOUT,
    ROUNDS,
    WIDTH,
    Algo,
    Record,
    descend,
    draw_batch,
    draw_normals,
    flat,
    invent_record,
)
from reference_shared import (
    FIRST,
    MIDDLE,
    RNG_POLICY_NOISE,
    RNG_TARGET_NOISE,
    SEED,
    invent_round,
    mean_metrics,
)
from torch import Tensor, nn
from torch.distributions import Normal, TanhTransform
from torch.nn.utils.fusion import fuse_linear_bn_eval

OBSERVATION, LIMIT = HEIGHT * WIDTH, 5.0


@dataclass
class FlashSac(Algo):
    atoms: int = 19
    temperature: float = 0.3
    target_entropy: float = -0.478


class Case(NamedTuple):
    algo: FlashSac
    blocks: int
    width: int
    critic_width: int


CASES = [
    Case(FlashSac("flashsac", actor_every=2, batch=11), 1, 4, 4),
    Case(FlashSac("flashsac", critics=3, atoms=5, n_step=2, critic_lr=0.01, batch=12), 2, 3, 3),
]


def batch_norm(width: int) -> nn.BatchNorm1d:
    return nn.BatchNorm1d(width, momentum=0.01)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential()
        for inputs, outputs in ((width, 4 * width), (4 * width, width)):
            self.branch.extend([nn.Linear(inputs, outputs, False), batch_norm(outputs), nn.ReLU()])

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = x + self.branch(x)
        return y


def make_net(inputs: int, blocks: int, width: int, outputs: int) -> nn.Sequential:
    net = nn.Sequential(batch_norm(inputs), nn.Linear(inputs, width, False))
    net.extend([Block(width) for _ in range(blocks)])
    net.extend([nn.RMSNorm(width, 1e-6), nn.Linear(width, outputs)])
    for tensor in net.parameters():
        tensor.data = tensor.data.round(decimals=2)
    return net


@torch.no_grad()
def project(net: nn.Module) -> None:
    for layer in net.modules():
        if isinstance(layer, nn.Linear):
            layer.weight /= layer.weight.norm(dim=1, keepdim=True)
        elif isinstance(layer, nn.BatchNorm1d | nn.RMSNorm):
            length = torch.cat(list(layer.parameters())).norm()
            for tensor in layer.parameters():
                tensor *= len(tensor) ** 0.5 / length


@torch.no_grad()
def folded(actor: nn.Sequential) -> nn.Sequential:
    """The same function as the actor with its running statistics, without a batch norm."""
    net = copy.deepcopy(actor).eval()
    first = nn.Linear(OBSERVATION, net[:2](torch.zeros(1, OBSERVATION)).numel())
    first.bias.copy_(net[:2](torch.zeros(1, OBSERVATION))[0])
    first.weight.copy_((net[:2](torch.eye(OBSERVATION)) - first.bias).t())
    for block in net.modules():
        if isinstance(block, Block):
            w1, norm1, relu, w2, norm2, _ = block.branch
            halves = [fuse(w1, norm1), relu, fuse(w2, norm2), relu]
            block.branch = nn.Sequential(*halves)
    net = nn.Sequential(first, *net[2:])
    obs = torch.randn(5, OBSERVATION)
    torch.testing.assert_close(net(obs), actor.eval()(obs))
    return net


def fuse(linear: nn.Module, norm: nn.Module) -> nn.Module:
    assert isinstance(linear, nn.Linear) and isinstance(norm, nn.BatchNorm1d)
    return fuse_linear_bn_eval(linear, norm)


def tensors_of(net: nn.Module) -> list[Tensor]:
    return [tensor for tensor in net.state_dict().values() if tensor.is_floating_point()]


def weights_of(nets: list[nn.Sequential]) -> list[float]:
    """Rondo keeps a layer's weights as [E, in, out]."""
    roles = zip(*map(tensors_of, nets), strict=True)
    return flat([torch.stack([tensor.t() for tensor in role]) for role in roles])


def reward_divisor(replay: list[Record], gamma: float) -> float:
    returns, running = [], [0.0] * ENVS
    for record in replay:
        if record.kind != FIRST:
            returns.append(gamma * running[record.stream] + record.reward)
            running[record.stream] = returns[-1] if record.kind == MIDDLE else 0.0
    return max(statistics.pstdev(returns), max(map(abs, returns)) / LIMIT)


class Agent:
    def __init__(self, case: Case) -> None:
        torch.manual_seed(SEED)
        algo = self.algo = case.algo
        self.actor = make_net(OBSERVATION, case.blocks, case.width, 2 * ACTIONS)
        sizes = (OBSERVATION + ACTIONS, case.blocks, case.critic_width, algo.atoms)
        self.critics = [make_net(*sizes) for _ in range(algo.critics)]
        self.targets = copy.deepcopy(self.critics)
        for layer in nn.ModuleList(self.targets).modules():
            if isinstance(layer, nn.BatchNorm1d):
                layer.momentum = 0  # nothing reads their running statistics
        self.atoms = torch.linspace(-LIMIT, LIMIT, algo.atoms)
        self.log_temperature = nn.Parameter(torch.tensor(algo.temperature).log())
        self.critic_adam = torch.optim.Adam(nn.ModuleList(self.critics).parameters())
        self.actor_adam = torch.optim.Adam([*self.actor.parameters(), self.log_temperature])
        self.latest: dict[str, Tensor] = {}

    def sample(self, outputs: Tensor, purpose: int, update: int) -> tuple[Tensor, Tensor]:
        mean, raw = outputs.chunk(2, dim=1)
        gaussian = Normal(mean, (-10 + 6 * (1 + raw.tanh())).exp())
        draw = mean + gaussian.scale * draw_normals(purpose, len(mean), update)
        log_det = TanhTransform().log_abs_det_jacobian(draw, draw.tanh())
        return draw.tanh(), (gaussian.log_prob(draw) - log_det).sum(1)

    def improve_actor(self, obs: Tensor, next_obs: Tensor, update: int) -> None:
        outputs = self.actor.train()(torch.cat([obs, next_obs]))[: len(obs)]
        action, log_prob = self.sample(outputs, RNG_POLICY_NOISE, update)
        pair = torch.cat([obs, action], 1)
        q = torch.stack([critic.eval()(pair).softmax(1) @ self.atoms for critic in self.critics])
        temperature, entropy = self.log_temperature.exp(), -log_prob.mean()
        loss = -temperature.detach() * entropy - q.amin(0).mean()
        excess = entropy.detach() - self.algo.target_entropy * ACTIONS
        self.latest |= {"actor_loss": loss, "entropy": entropy, "temperature": temperature}
        descend(self.actor_adam, loss + temperature * excess)
        project(self.actor)

    def update(self, replay: list[Record], update: int) -> dict[str, float]:
        algo, rows = self.algo, self.algo.batch
        obs, action, reward, discount, next_obs = draw_batch(replay, algo, update)
        reward = reward / reward_divisor(replay, algo.gamma)
        if update % algo.actor_every == 0:
            self.improve_actor(obs, next_obs, update)

        with torch.no_grad():
            outputs = self.actor.eval()(next_obs)
            next_action, log_prob = self.sample(outputs, RNG_TARGET_NOISE, update)
            low, high = torch.tensor(LOW), torch.tensor(HIGH)
            actions = torch.cat([2 * (action - low) / (high - low) - 1, next_action])
            joined = torch.cat([torch.cat([obs, next_obs]), actions], 1)
            masses = torch.stack([net.train()(joined)[rows:].softmax(1) for net in self.targets])
            mass = masses[(masses @ self.atoms).argmin(0), range(rows)]
            soft = self.atoms - self.log_temperature.exp() * log_prob[:, None]
            moved = (reward[:, None] + discount[:, None] * soft).clamp(-LIMIT, LIMIT)
            # Equation 7 of Bellemare et al. (2017).
            gaps = (moved[:, :, None] - self.atoms).abs() / (self.atoms[1] - self.atoms[0])
            wanted = (mass[:, :, None] * (1 - gaps).clamp(0, 1)).sum(1)
        logits = torch.stack([critic.train()(joined)[:rows] for critic in self.critics])
        loss = -(wanted * logits.log_softmax(2)).sum(2).mean()
        descend(self.critic_adam, loss)
        for critic, target in zip(self.critics, self.targets, strict=True):
            project(critic)
            for old, new in zip(tensors_of(target), tensors_of(critic), strict=True):
                old.lerp_(new, algo.tau)
        q = logits.softmax(2) @ self.atoms
        self.latest |= {"q": q, "target": wanted @ self.atoms, "critic_loss": loss}
        return {name: value.mean().item() for name, value in self.latest.items()}

    def pieces(self) -> dict[str, list[float]]:
        """By the names of Rondo's state."""
        return {
            "actor.weights": weights_of([self.actor]),
            "critics.weights": weights_of(self.critics),
            "critics.target": weights_of(self.targets),
        }


def settings_of(case: Case) -> str:
    sections = {
        "run": {"seed": SEED, "shards": 1, "envs": ENVS, "rollout": ROLLOUT},
        "algo": {key: value for key, value in asdict(case.algo).items() if key != "target_critics"},
        "replay": {"start": 0},
        "net": {"blocks": case.blocks, "width": case.width, "critic_width": case.critic_width},
    }
    return " ".join(f"{s}.{k}={v}" for s, keys in sections.items() for k, v in keys.items())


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
    final = agent.pieces() | {"policy.weights": weights_of([folded(agent.actor)])}
    return {"settings": settings_of(case), "initial": initial, "metrics": metrics, "final": final}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    rng = random.Random(SEED)
    rounds = [
        invent_round(rng, invent_record, ENVS, ROLLOUT, number == 0) for number in range(ROUNDS)
    ]
    # One rare reward, so that in the last round the largest return sets the rewards' scale.
    last = max(i for i, record in enumerate(rounds[-1]) if record.kind != FIRST)
    rounds[-1][last] = rounds[-1][last]._replace(reward=30.0)
    packed = [b"".join(record.packed() for record in records).hex() for records in rounds]
    runs = ",\n".join(json.dumps(train(rounds, case), separators=(",", ":")) for case in CASES)
    print(f'{{"rounds": {json.dumps(packed)},\n"runs": [\n{runs}]}}')


if __name__ == "__main__":
    main()
