"""The update of `rondo bench updates drq-original`, in PyTorch at its best: channels last, shifts
as plain crops of bytes, and a frozen critic in the actor's step."""

import copy

import torch
from torch import nn
from torch_timing import Update, channels_last, dense, descend, follow, fused_adam, main

BATCH, SIZE, PAD, FEATURES, TRUNK, HIDDEN = 256, 84, 4, 39_200, 50, 1024


def trunk() -> nn.Module:
    return nn.Sequential(nn.Linear(FEATURES, TRUNK), nn.LayerNorm(TRUNK), nn.Tanh())


def head(inputs: int) -> nn.Module:
    return dense(inputs, HIDDEN, HIDDEN, 1)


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
    return channels_last(encoder)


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


def make_update() -> Update:
    encoder, critic = make_encoder(), Critic()
    actor = nn.Sequential(trunk(), head(TRUNK), nn.Tanh())
    target = copy.deepcopy(critic)
    critic_adam = fused_adam([*encoder.parameters(), *critic.parameters()])
    actor_adam = fused_adam(actor.parameters())
    stacks = torch.randint(256, (2, BATCH, SIZE + 2 * PAD, SIZE + 2 * PAD, 9), dtype=torch.uint8)
    action, reward = torch.rand(BATCH, 1), torch.rand(BATCH, 1)

    def update() -> None:
        with torch.no_grad():
            later = encode(encoder, stacks[1])
            wanted = reward + 0.97 * target(later, noisy(actor(later))).amin(1, keepdim=True)
        features = encode(encoder, stacks[0])
        descend(critic_adam, (critic(features, action) - wanted).square().mean(0).sum())

        features = features.detach()
        critic.requires_grad_(False)
        descend(actor_adam, -critic(features, noisy(actor(features))).amin(1).mean())
        critic.requires_grad_(True)
        follow(target, critic, 0.01)

    return update


if __name__ == "__main__":
    main(make_update)
