"""The update of `rondo bench updates atari-ppo`, in PyTorch. As there, the actor and the critic
share the encoder, and each has a hidden layer of its own.

Rondo's time includes the critic's pass over each round, which four epochs then train on. So a
call is that pass over one minibatch, and four updates. The advantages are in place already.
"""

import torch
from torch import nn
from torch_nature import ACTIONS, FEATURES, Encoder
from torch_timing import Options, Update, dense, descend, fused_adam, main

BATCH, EPOCHS = 256, 4
CLIP, VALUE_WEIGHT, ENTROPY_WEIGHT = 0.1, 0.5, 0.01


def make_update(options: Options) -> Update:
    batch = options.batch(BATCH)
    encoder, actor, critic = Encoder(), dense(FEATURES, 512, ACTIONS), dense(FEATURES, 512, 1)
    adam = fused_adam(nn.ModuleList([encoder, actor, critic]).parameters(), eps=1e-5)
    screens = torch.randint(256, (batch, 84, 84, 4), dtype=torch.uint8)
    action = torch.randint(ACTIONS, (batch, 1))
    old_log_prob = torch.full((batch, 1), 1 / ACTIONS).log()
    advantage, returns = torch.randn(2, batch, 1)

    @options.forward
    def values() -> torch.Tensor:
        with torch.no_grad():
            return critic(encoder(options.pixels(screens)))

    @options.forward
    def loss() -> torch.Tensor:
        features = encoder(options.pixels(screens))
        log_probs = actor(features).float().log_softmax(1)
        entropy = -(log_probs.exp() * log_probs).sum(1, keepdim=True)
        ratio = (log_probs.gather(1, action) - old_log_prob).exp()
        gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        error = critic(features) - returns
        return (VALUE_WEIGHT * error.square() - gain - ENTROPY_WEIGHT * entropy).mean()

    def update() -> None:
        values()
        for _ in range(EPOCHS):
            descend(adam, loss(), clip_norm=0.5)

    return update


if __name__ == "__main__":
    main(make_update, updates_in_a_call=EPOCHS)
