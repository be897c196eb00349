"""What the references of the algorithms share: Rondo's random bits, and invented rounds."""

import itertools
import random
import statistics
from collections.abc import Callable
from typing import TypeVar

from torch import nn

SEED = 11
FIRST, MIDDLE, TERMINAL, TRUNCATED = 1, 2, 3, 4  # as in common/data/record.h
RNG_SAMPLE, RNG_TARGET_NOISE, RNG_POLICY_NOISE, RNG_TARGET_CRITICS = 6, 8, 9, 10
ALIGNMENT = 16  # floats in a cache line
MASK_64 = 2**64 - 1

Record = TypeVar("Record")


def mix(x: int) -> int:
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK_64
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK_64
    return x ^ x >> 31


def split(key: int, index: int) -> int:
    return mix(key + (index + 1) * 0x9E3779B97F4A7C15 & MASK_64)


def random_bits(*coordinates: int) -> int:
    """As common/base/rng.h draws them."""
    key = mix(SEED)
    for index in coordinates:
        key = split(key, index)
    return key


def invent_round(
    rng: random.Random,
    invent_record: Callable[[random.Random, int, int], Record],
    envs: int,
    rollout: int,
    first: bool,
) -> list[Record]:
    """`invent_record` takes a stream and a kind."""
    records = [invent_record(rng, stream, FIRST) for stream in range(envs) if first]
    for _, stream in itertools.product(range(rollout), range(envs)):
        kind = rng.choices([MIDDLE, TERMINAL, TRUNCATED], [6, 1, 1])[0]
        records.append(invent_record(rng, stream, kind))
        if kind != MIDDLE:
            records.append(invent_record(rng, stream, FIRST))
    return records


def follow(target: nn.Module, online: nn.Module, tau: float) -> None:
    for old, new in zip(target.parameters(), online.parameters(), strict=True):
        old.data.lerp_(new.data, tau)


def rounded(value: float) -> float:
    return float(f"{value:.7g}")


def mean_metrics(updates: list[dict[str, float]]) -> dict[str, float]:
    return {key: rounded(statistics.mean(f[key] for f in updates)) for key in updates[0]}
