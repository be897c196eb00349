"""The update of `rondo bench updates wide-sac`, in PyTorch. As there, the critics are one model."""

import copy
import math

import torch
from torch import nn
from torch_timing import Options, Update, dense, descend, follow, fused_adam, main

BATCH, INPUTS, HIDDEN, CRITICS = 256, 3, 256, 2


class Critics(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        shapes = (INPUTS + 1, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, 1)
        self.weights = nn.ParameterList(torch.randn(CRITICS, m, n) / m**0.5 for m, n in shapes)
        self.biases = nn.ParameterList(torch.zeros(CRITICS, 1, n) for _, n in shapes)

    def forward(self, seen: torch.Tensor, action: torch.Tensor) -> torch.Tensor:
        x = torch.cat([seen, action], 1).expand(CRITICS, -1, -1)
        for layer, weight in enumerate(self.weights):
            x = torch.baddbmm(self.biases[layer], x.relu_() if layer else x, weight)
        return x


def draw(actor: nn.Module, seen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """An action, and the logarithm of its density."""
    mean, log_std = actor(seen).float().chunk(2, 1)
    log_std, noise = log_std.clamp(-20, 2), torch.randn_like(mean)
    action = torch.tanh(mean + log_std.exp() * noise)
    gaussian = -0.5 * (noise.square() + math.log(2 * math.pi)) - log_std
    return action, gaussian - torch.log(1 + 1e-6 - action.square())


def make_update(options: Options) -> Update:
    batch = options.batch(BATCH)
    actor, critics = dense(INPUTS, HIDDEN, HIDDEN, 2), Critics()
    targets, log_temperature = copy.deepcopy(critics), nn.Parameter(torch.zeros(1))
    critic_adam = fused_adam(critics.parameters())
    actor_adam = fused_adam([*actor.parameters(), log_temperature])
    now, later = torch.randn(2, batch, INPUTS)
    action, reward = torch.rand(2, batch, 1)

    @options.forward
    def critic_loss() -> torch.Tensor:
        with torch.no_grad():
            next_action, log_density = draw(actor, later)
            value = targets(later, next_action).amin(0) - log_temperature.exp() * log_density
        return (critics(now, action) - (reward + 0.99 * value)).square().mean()

    @options.forward
    def actor_loss() -> torch.Tensor:
        chosen, log_density = draw(actor, now)
        loss = log_temperature.detach().exp() * log_density - critics(now, chosen).amin(0)
        return (loss - log_temperature * (log_density.detach() - 1)).mean()

    def update() -> None:
        descend(critic_adam, critic_loss())
        critics.requires_grad_(False)
        descend(actor_adam, actor_loss())
        critics.requires_grad_(True)
        follow(targets, critics, 0.005)

    return update


if __name__ == "__main__":
    main(make_update)
