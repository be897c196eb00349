"""The update of `rondo bench updates uav-dqn`, in PyTorch: double DQN on two views of a map.

Rondo's online network takes both observations in one pass, and goes back through only the first.
Autograd goes back through all of a pass, so `one_pass` saves launches but adds arithmetic.
"""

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
        features = [flatten(self.encoders[i](view)) for i, view in enumerate(views)]
        return self.head(torch.cat([*features, battery.to(features[0].dtype)], 1)).float()


def observations(batch: int) -> list[torch.Tensor]:
    views = [torch.rand(batch, size, size, 6).movedim(-1, 1) for size in VIEWS]
    return [torch.rand(batch, 1), *views]


def make_update(options: Options) -> Update:
    batch = options.batch(BATCH)
    online = channels_last(Network())
    target = copy.deepcopy(online)
    adam = fused_adam(online.parameters(), amsgrad=True)
    now, later = observations(batch), observations(batch)
    both = [torch.cat([now[i], later[i]]) for i in range(len(now))]
    action, reward = torch.randint(ACTIONS, (batch, 1)), torch.randn(batch, 1)

    @options.forward
    def loss() -> torch.Tensor:
        if options.one_pass:
            values, next_values = online(*both).chunk(2)
        else:
            with torch.no_grad():
                next_values = online(*later)
            values = online(*now)
        with torch.no_grad():
            wanted = reward + 0.99 * target(*later).gather(1, next_values.argmax(1, keepdim=True))
        return nn.functional.mse_loss(values.gather(1, action), wanted)

    def update() -> None:
        descend(adam, loss())
        follow(target, online, 0.005)

    return update


if __name__ == "__main__":
    main(make_update)
