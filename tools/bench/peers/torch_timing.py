"""Times one update in PyTorch as `rondo bench updates` does: the best of five short intervals.

The programs that use it take JSON with `run.device` and any of the fields of `Options`.
Their batches are in place already, whereas Rondo draws each from its replay.
"""

import json
import math
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from torch import nn

INTERVALS, INTERVAL_SECONDS, MOST_SECONDS = 5, 0.15, 6
SMALL_BATCH = 2

Update = Callable[[], None]


@dataclass(frozen=True)
class Options:
    device: torch.device
    threads: int = 0  # 0 leaves PyTorch's default
    precision: str = "fp32"  # or TF32, or bf16 by autocast
    graphs: bool = False
    compile: bool = False
    one_pass: bool = False  # see torch_uav.py
    small: bool = False

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.precision == "bf16" else torch.float32

    def batch(self, size: int) -> int:
        return SMALL_BATCH if self.small else size

    def pixels(self, images: torch.Tensor) -> torch.Tensor:
        return images.to(self.dtype).div_(255)

    def forward(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Applies the options to a forward pass, and so to its backward pass."""
        if self.compile:
            function = torch.compile(function, fullgraph=True, dynamic=False)
        if self.precision == "bf16":
            # A cast that was cached under no_grad would cut its weight off from the gradient.
            function = torch.autocast(self.device.type, self.dtype, cache_enabled=False)(function)
        return function


def channels_last(module: nn.Module) -> nn.Module:
    return module.to(memory_format=torch.channels_last)


def flatten(features: torch.Tensor) -> torch.Tensor:
    """In the order of channels last, which takes no copy."""
    return features.movedim(1, -1).flatten(1)


def dense(*widths: int) -> nn.Module:
    layers = []
    for i in range(len(widths) - 1):
        layers += [nn.Linear(widths[i], widths[i + 1]), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def fused_adam(weights: Iterable[torch.Tensor], **settings: Any) -> torch.optim.Optimizer:
    listed = list(weights)
    return torch.optim.Adam(listed, 1e-4, fused=True, capturable=listed[0].is_cuda, **settings)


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


def time_interval(update: Update, wait: Callable[[], None], count: int) -> float:
    wait()
    start = time.perf_counter()
    for _ in range(count):
        update()
    wait()
    return (time.perf_counter() - start) / count


def best_time(update: Update, wait: Callable[[], None]) -> float:
    """Intervals end by a count: by the clock, seconds of work could be queued on a GPU."""
    update()  # compiles, and chooses algorithms
    times = [time_interval(update, wait, 1)]
    while len(times) <= INTERVALS and (len(times) < 3 or sum(times) < MOST_SECONDS):
        times.append(time_interval(update, wait, math.ceil(INTERVAL_SECONDS / min(times))))
    return min(times[1:])


def has_bf16(device: torch.device) -> bool:
    """Without the instructions PyTorch emulates bf16, many times slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return "bf16" in Path("/proc/cpuinfo").read_text()


def measure(make_update: Callable[[Options], Update], options: Options) -> float:
    device = options.device
    if options.precision == "bf16" and not has_bf16(device):
        sys.exit(f"{device} has no bf16 instructions")
    if options.threads:
        torch.set_num_threads(options.threads)
    if device.type == "cuda":
        torch.cuda.set_device(device.index or 0)
        torch.set_float32_matmul_precision("highest" if options.precision == "fp32" else "high")
        torch.backends.cudnn.allow_tf32 = options.precision != "fp32"
        torch.backends.cudnn.benchmark = True
    with device:  # only while building, since it slows every call
        update = make_update(options)
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    # `update` stays referenced: a graph does not keep its weights and batches alive.
    return best_time(captured(update) if options.graphs else update, wait)


def main(make_update: Callable[[Options], Update], updates_in_a_call: int = 1) -> None:
    job = json.loads(sys.argv[1])
    given = {field.name: job[field.name] for field in fields(Options) if field.name in job}
    try:
        seconds = measure(make_update, Options(torch.device(job["run.device"]), **given))
    except Exception as error:  # the compiler's messages run over many lines
        sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())}")
    print(json.dumps({"seconds": seconds / updates_in_a_call, "updates": 1}))
