"""Times one update in PyTorch as `rondo bench updates` does: the best of five short stretches.

The programs that use it take JSON with `threads`, `run.device` and, for a CUDA graph, `graphs`.
Their batches are in place already, whereas Rondo draws each from its replay.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable

import torch
from torch import nn

STRETCHES, STRETCH_SECONDS, MOST_SECONDS = 5, 0.15, 6

Update = Callable[[], None]


def channels_last(module: nn.Module) -> nn.Module:
    return module.to(memory_format=torch.channels_last)


def dense(*widths: int) -> nn.Module:
    layers = []
    for inputs, outputs in zip(widths, widths[1:], strict=False):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def fused_adam(weights: Iterable[torch.Tensor], amsgrad: bool = False) -> torch.optim.Optimizer:
    on_gpu = torch.get_default_device().type == "cuda"
    return torch.optim.Adam(weights, 1e-4, amsgrad=amsgrad, fused=True, capturable=on_gpu)


def descend(adam: torch.optim.Optimizer, loss: torch.Tensor, clip_norm: float = 0) -> None:
    adam.zero_grad()
    loss.backward()
    if clip_norm:
        nn.utils.clip_grad_norm_(adam.param_groups[0]["params"], clip_norm)
    adam.step()


def follow(target: nn.Module, online: nn.Module, tau: float) -> None:
    with torch.no_grad():
        torch._foreach_lerp_(list(target.parameters()), list(online.parameters()), tau)


def captured(update: Update) -> Update:
    """PyTorch asks for a few eager runs on a side stream first."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            update()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        update()
    return graph.replay


def time_stretch(update: Update, wait: Callable[[], None]) -> float:
    wait()
    start, count = time.perf_counter(), 0
    while count == 0 or time.perf_counter() < start + STRETCH_SECONDS:
        update()
        count += 1
    wait()
    return (time.perf_counter() - start) / count


def main(make_update: Callable[[], Update]) -> None:
    job = json.loads(sys.argv[1])
    torch.set_num_threads(job["threads"])
    on_gpu = job["run.device"] != "cpu"
    if on_gpu:
        torch.set_float32_matmul_precision("high")  # TF32, like run.tf32
        torch.backends.cudnn.benchmark = True
    with torch.device(job["run.device"]):  # only while building, since it slows every call
        update = make_update()
    if job.get("graphs"):
        update = captured(update)
    wait = torch.cuda.synchronize if on_gpu else lambda: None

    time_stretch(update, wait)
    times: list[float] = []
    while len(times) < STRETCHES and (len(times) < 2 or sum(times) < MOST_SECONDS):
        times.append(time_stretch(update, wait))
    print(json.dumps({"seconds": min(times), "updates": 1}))
