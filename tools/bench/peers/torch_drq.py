"""The update of `rondo bench updates drq-original`, in PyTorch at its best: channels last, shifts
as plain crops of bytes, and a frozen critic in the actor's step."""

import copy

import torch
from torch import nn
from torch_timing import (
    Options,
    Update,
    channels_last,
    dense,
    descend,
    flatten,
    follow,
    fused_adam,
    main,
)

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


def crop(padded: torch.Tensor, corners: torch.Tensor) -> torch.Tensor:
    """One gather of whole rows, from [batch, height, width, channels] with extended edges."""
    batch, _, _, channels = padded.shape
    windows = padded.flatten(2).unfold(1, SIZE, 1).unfold(2, SIZE * channels, channels)
    crops = windows[torch.arange(batch, device=padded.device), corners[:, 0], corners[:, 1]]
    return crops.reshape(batch, SIZE, SIZE, channels)


def crop_in_a_loop(padded: torch.Tensor, corners: torch.Tensor) -> torch.Tensor:
    """Faster on a CPU, but neither a graph nor the compiler can take it."""
    crops = [padded[i, y : y + SIZE, x : x + SIZE] for i, (y, x) in enumerate(corners.tolist())]
    return torch.stack(crops)


def encode(encoder: nn.Module, padded: torch.Tensor, options: Options) -> torch.Tensor:
    corners = torch.randint(2 * PAD + 1, (len(padded), 2), device=padded.device)
    cropped = (crop_in_a_loop if padded.is_cpu and not options.compile else crop)(padded, corners)
    images = options.pixels(cropped).sub_(0.5)
    return flatten(encoder(images.movedim(-1, 1)))


def noisy(mean: torch.Tensor) -> torch.Tensor:
    action = mean + (0.5 * torch.randn_like(mean)).clamp(-0.3, 0.3)
    return action + (action.clamp(-1, 1) - action).detach()


def make_update(options: Options) -> Update:
    batch, side = options.batch(BATCH), SIZE + 2 * PAD
    encoder, critic = make_encoder(), Critic()
    actor = nn.Sequential(trunk(), head(TRUNK), nn.Tanh())
    target = copy.deepcopy(critic)
    critic_adam = fused_adam([*encoder.parameters(), *critic.parameters()])
    actor_adam = fused_adam(actor.parameters())
    now, later = torch.randint(256, (2, batch, side, side, 9), dtype=torch.uint8)
    action, reward = torch.rand(batch, 1), torch.rand(batch, 1)

    @options.forward
    def critic_loss() -> tuple[torch.Tensor, torch.Tensor]:
        with torch.no_grad():
            features = encode(encoder, later, options)
            wanted = reward + 0.97 * target(features, noisy(actor(features))).amin(1, keepdim=True)
        features = encode(encoder, now, options)
        return (critic(features, action) - wanted).square().mean(0).sum(), features.detach()

    @options.forward
    def actor_loss(features: torch.Tensor) -> torch.Tensor:
        return -critic(features, noisy(actor(features))).amin(1).mean()

    def update() -> None:
        loss, features = critic_loss()
        descend(critic_adam, loss)
        critic.requires_grad_(False)
        descend(actor_adam, actor_loss(features))
        critic.requires_grad_(True)
        follow(target, critic, 0.01)

    return update


if __name__ == "__main__":
    main(make_update)
