"""Times in PyTorch the update that `rondo bench updates nature-dqn` times, with channels last.

python tools/python/bench_nature.py THREADS
"""

import copy
import sys
import time

import torch
from torch import nn

BATCH, ACTIONS, UPDATES = 32, 4, 25


def main() -> None:
    torch.set_num_threads(int(sys.argv[1]))
    online = nn.Sequential(
        *(nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 4, 2), nn.ReLU()),
        *(nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(3136, 512), nn.ReLU(), nn.Linear(512, ACTIONS)),
    )
    for weight in online.parameters():
        if weight.dim() == 4:
            weight.data = weight.data.contiguous(memory_format=torch.channels_last)
    target = copy.deepcopy(online)
    adam = torch.optim.Adam(online.parameters(), fused=True)
    screens = torch.randint(256, (2, BATCH, 84, 84, 4), dtype=torch.uint8).movedim(-1, 2)
    action, reward = torch.randint(ACTIONS, (BATCH, 1)), torch.randn(BATCH)

    best = float("inf")
    for _ in range(UPDATES):
        start = time.perf_counter()
        with torch.no_grad():
            wanted = reward + 0.99 * target(screens[1] / 255).amax(1)
        loss = nn.functional.huber_loss(online(screens[0] / 255).gather(1, action)[:, 0], wanted)
        adam.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(online.parameters(), 10)
        adam.step()
        best = min(best, time.perf_counter() - start)
    print(f"{1e6 * best:.0f} microseconds, the best of {UPDATES} updates")


if __name__ == "__main__":
    main()
