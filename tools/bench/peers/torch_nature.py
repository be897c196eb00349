"""The update of `rondo bench updates nature-dqn`, in PyTorch."""

import copy

import torch
from torch import nn
from torch_timing import Update, channels_last, dense, descend, fused_adam, main

BATCH, ACTIONS = 32, 4


def make_update() -> Update:
    online = nn.Sequential(
        *(nn.Conv2d(4, 32, 8, 4), nn.ReLU(inplace=True)),
        *(nn.Conv2d(32, 64, 4, 2), nn.ReLU(inplace=True)),
        *(nn.Conv2d(64, 64, 3), nn.ReLU(inplace=True)),
        *(nn.Flatten(), dense(3136, 512, ACTIONS)),
    )
    target = copy.deepcopy(channels_last(online))
    adam = fused_adam(online.parameters())
    screens = torch.randint(256, (2, BATCH, 84, 84, 4), dtype=torch.uint8).movedim(-1, 2)
    action, reward = torch.randint(ACTIONS, (BATCH, 1)), torch.randn(BATCH)

    def update() -> None:
        with torch.no_grad():
            wanted = reward + 0.99 * target(screens[1] / 255).amax(1)
        values = online(screens[0] / 255).gather(1, action)[:, 0]
        descend(adam, nn.functional.huber_loss(values, wanted), clip_norm=10)

    return update


if __name__ == "__main__":
    main(make_update)
