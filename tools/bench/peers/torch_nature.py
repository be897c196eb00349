"""The update of `rondo bench updates nature-dqn`, in PyTorch."""

import copy

import torch
from torch import nn
from torch_timing import Options, Update, channels_last, dense, descend, flatten, fused_adam, main

BATCH, ACTIONS, FEATURES = 32, 4, 3136


class Encoder(nn.Module):
    """From [batch, height, width, channels]."""

    def __init__(self) -> None:
        super().__init__()
        layers = nn.Sequential(
            *(nn.Conv2d(4, 32, 8, 4), nn.ReLU(inplace=True)),
            *(nn.Conv2d(32, 64, 4, 2), nn.ReLU(inplace=True)),
            *(nn.Conv2d(64, 64, 3), nn.ReLU(inplace=True)),
        )
        self.layers = channels_last(layers)

    def forward(self, screens: torch.Tensor) -> torch.Tensor:
        return flatten(self.layers(screens.movedim(-1, 1)))


def make_update(options: Options) -> Update:
    batch = options.batch(BATCH)
    online = nn.Sequential(Encoder(), dense(FEATURES, 512, ACTIONS))
    target = copy.deepcopy(online)
    adam = fused_adam(online.parameters())
    now, later = torch.randint(256, (2, batch, 84, 84, 4), dtype=torch.uint8)
    action, reward = torch.randint(ACTIONS, (batch, 1)), torch.randn(batch)

    @options.forward
    def loss() -> torch.Tensor:
        with torch.no_grad():
            wanted = reward + 0.99 * target(options.pixels(later)).float().amax(1)
        values = online(options.pixels(now)).float().gather(1, action)[:, 0]
        return nn.functional.huber_loss(values, wanted)

    return lambda: descend(adam, loss(), clip_norm=10)


if __name__ == "__main__":
    main(make_update)
