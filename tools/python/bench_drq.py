"""Times in PyTorch the update that `rondo bench updates drq-original` times, at its best: channels
last, fused Adam, shifts as plain crops of bytes, and a frozen critic in the actor's step.

python tools/python/bench_drq.py THREADS [UPDATES]
"""

import copy
import sys
import time

import torch
from torch import nn

BATCH, SIZE, PAD, FEATURES, TRUNK, HIDDEN = 256, 84, 4, 39_200, 50, 1024


def trunk() -> nn.Module:
    return nn.Sequential(nn.Linear(FEATURES, TRUNK), nn.LayerNorm(TRUNK), nn.Tanh())


def head(inputs: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Linear(inputs, HIDDEN), nn.ReLU(inplace=True)),
        *(nn.Linear(HIDDEN, HIDDEN), nn.ReLU(inplace=True), nn.Linear(HIDDEN, 1)),
    )


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = trunk()
        self.heads = nn.ModuleList([head(TRUNK + 1), head(TRUNK + 1)])

    def forward(self, features: torch.Tensor, action: torch.Tensor) -> torch.Tensor:
        joined = torch.cat([self.trunk(features), action], 1)
        return torch.cat([q(joined) for q in self.heads], 1)


def make_encoder() -> nn.Module:
    encoder = nn.Sequential(nn.Conv2d(9, 32, 3, 2), nn.ReLU(inplace=True))
    for _ in range(3):
        encoder.extend([nn.Conv2d(32, 32, 3), nn.ReLU(inplace=True)])
    for weight in encoder.parameters():
        if weight.dim() == 4:
            weight.data = weight.data.contiguous(memory_format=torch.channels_last)
    return encoder


def encode(encoder: nn.Module, padded: torch.Tensor) -> torch.Tensor:
    """From bytes [batch, height, width, channels] whose edges are extended already."""
    corners = torch.randint(2 * PAD + 1, (BATCH, 2)).tolist()
    crops = [padded[i, y : y + SIZE, x : x + SIZE] for i, (y, x) in enumerate(corners)]
    images = torch.stack(crops).float().div_(255).sub_(0.5)
    features: torch.Tensor = encoder(images.movedim(-1, 1))
    return features.movedim(1, -1).flatten(1)


def noisy(mean: torch.Tensor) -> torch.Tensor:
    action = mean + (0.5 * torch.randn_like(mean)).clamp(-0.3, 0.3)
    return action + (action.clamp(-1, 1) - action).detach()


def descend(adam: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    adam.zero_grad()
    torch.autograd.backward(loss)
    adam.step()


def main() -> None:
    torch.set_num_threads(int(sys.argv[1]))
    updates = int(sys.argv[2]) if len(sys.argv) > 2 else 6
    encoder, critic = make_encoder(), Critic()
    actor = nn.Sequential(trunk(), head(TRUNK), nn.Tanh())
    target = copy.deepcopy(critic)
    critic_adam = torch.optim.Adam([*encoder.parameters(), *critic.parameters()], 1e-4, fused=True)
    actor_adam = torch.optim.Adam(actor.parameters(), 1e-4, fused=True)
    stacks = torch.randint(256, (2, BATCH, SIZE + 2 * PAD, SIZE + 2 * PAD, 9), dtype=torch.uint8)
    action, reward = torch.rand(BATCH, 1), torch.rand(BATCH, 1)

    best = float("inf")
    for _ in range(updates):
        start = time.perf_counter()
        with torch.no_grad():
            later = encode(encoder, stacks[1])
            wanted = reward + 0.97 * target(later, noisy(actor(later))).amin(1, keepdim=True)
        features = encode(encoder, stacks[0])
        descend(critic_adam, (critic(features, action) - wanted).square().mean(0).sum())

        features = features.detach()
        critic.requires_grad_(False)
        descend(actor_adam, -critic(features, noisy(actor(features))).amin(1).mean())
        critic.requires_grad_(True)
        for old, new in zip(target.parameters(), critic.parameters(), strict=True):
            old.data.lerp_(new.data, 0.01)
        best = min(best, time.perf_counter() - start)
    print(f"{1e6 * best:.0f} microseconds, the best of {updates} updates")


if __name__ == "__main__":
    main()
