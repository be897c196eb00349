"""The update of `rondo bench updates uav-dqn`, in PyTorch: double DQN on two views of a map."""

import copy

import torch
from torch import nn
from torch_timing import Update, channels_last, dense, descend, follow, fused_adam, main

BATCH, ACTIONS, VIEWS = 128, 6, (21, 17)


def encoder() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(6, 16, 5), nn.ReLU(inplace=True), nn.Conv2d(16, 16, 5), nn.ReLU(inplace=True)
    )


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoder() for _ in VIEWS)
        self.head = dense(1 + sum(16 * (size - 8) ** 2 for size in VIEWS), 256, 256, 256, ACTIONS)

    def forward(self, battery: torch.Tensor, *views: torch.Tensor) -> torch.Tensor:
        pairs = zip(self.encoders, views, strict=True)
        features = [encode(view).movedim(1, -1).flatten(1) for encode, view in pairs]
        return self.head(torch.cat([*features, battery], 1))


def observations() -> list[torch.Tensor]:
    views = [torch.rand(BATCH, size, size, 6).movedim(-1, 1) for size in VIEWS]
    return [torch.rand(BATCH, 1), *views]


def make_update() -> Update:
    online = channels_last(Network())
    target = copy.deepcopy(online)
    adam = fused_adam(online.parameters(), amsgrad=True)
    now, later = observations(), observations()
    action, reward = torch.randint(ACTIONS, (BATCH, 1)), torch.randn(BATCH, 1)

    def update() -> None:
        with torch.no_grad():
            best = online(*later).argmax(1, keepdim=True)
            wanted = reward + 0.99 * target(*later).gather(1, best)
        descend(adam, nn.functional.mse_loss(online(*now).gather(1, action), wanted))
        follow(target, online, 0.005)

    return update


if __name__ == "__main__":
    main(make_update)
