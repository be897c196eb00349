"""Measures whether a run keeps its speed and memory, by comparing an early interval to its last.

Breakout for 100,000 steps, with a replay that wraps 20 times; the first 10,000 steps that learn
against the last:

    python3 tools/bench/flat.py --out /tmp/flat-breakout --by steps --first 1000 --length 10000 \\
        -- rondo train breakout run.steps=100000 replay.capacity=5000 replay.start=1000 \\
        run.shards=4 run.envs=1 run.rollout=8 algo.updates=8 run.log_rounds=4 eval.episodes=0

Snake for 30 minutes; the second minute against the last:

    python3 tools/bench/flat.py --out /tmp/flat-snake --by seconds --first 60 --length 60 \\
        --stop-after 1800 -- rondo train snake run.steps=1e12 run.horizon=1e6 eval.every=1e7

A machine's own speed drifts, so a fixed loop is timed on each core every few seconds. The run is
suspended meanwhile, so that the loop does not compete with it, and the pauses are taken out of the
run's times. The folder keeps the run and samples.jsonl; without a command, those samples are
compared again. The exit status is 1 if the corrected speed or the memory moved past its limit.
"""

import argparse
import bisect
import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

Sample = dict[str, Any]

POLL_SECONDS = 0.05
CALIBRATED_CORES = 4
BLOCK = bytes(range(256)) * 16384


def refuse(message: str) -> NoReturn:
    print(f"flat.py: {message}", file=sys.stderr)
    sys.exit(2)


def fixed_loop() -> float:
    """Times a few milliseconds of arithmetic and of reading memory."""
    start = time.perf_counter()
    number = 1
    for _ in range(60_000):
        number = (number * 75 + 74) % 65537
    BLOCK.count(0)
    return time.perf_counter() - start


def calibrate() -> float:
    cores = os.sched_getaffinity(0)
    times = []
    for core in sorted(cores)[:CALIBRATED_CORES]:
        os.sched_setaffinity(0, {core})
        fixed_loop()  # takes the caches back from the run
        times.append(fixed_loop())
    os.sched_setaffinity(0, cores)
    return statistics.mean(times)


def family(pid: int) -> list[int]:
    """A process and all its descendants, parents first."""
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):  # it ended meanwhile
            for child in children.read_text().split():
                found += family(int(child))
    return found


def resident_megabytes(pids: list[int]) -> dict[str, float]:
    """By the name of the program. Code is left out, since the kernel drops and rereads it."""
    sizes: dict[str, float] = {}
    for pid in pids:
        with contextlib.suppress(OSError):
            name = Path(f"/proc/{pid}/comm").read_text().strip()
            for line in Path(f"/proc/{pid}/status").read_text().splitlines():
                if line.startswith(("RssAnon:", "RssShmem:")):
                    sizes[name] = sizes.get(name, 0) + int(line.split()[1]) * 1024 / 1e6
    return sizes


def signal_all(pids: list[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def probe(pid: int) -> Sample:
    pids = family(pid)
    start = time.monotonic()
    try:
        signal_all(pids, signal.SIGSTOP)
        loop = calibrate()
    finally:
        signal_all(pids, signal.SIGCONT)
    pause = time.monotonic() - start
    return {"clock": start, "pause": pause, "loop": loop, "mb": resident_megabytes(pids)}


class Metrics:
    """Follows a metrics.jsonl that may not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.offset = 0

    def new_samples(self) -> Iterator[Sample]:
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if line.endswith(b"\n"):
                    self.offset += len(line)
                    metrics = json.loads(line)
                    totals = {key: metrics[key] for key in ("steps", "seconds")}
                    yield {"clock": time.monotonic(), **totals}


def follow(run: subprocess.Popen[bytes], metrics: Metrics, options: Any) -> Iterator[Sample]:
    start = last_probe = time.monotonic()
    while run.poll() is None:
        time.sleep(POLL_SECONDS)
        yield from metrics.new_samples()
        now = time.monotonic()
        if options.stop_after and now - start >= options.stop_after:
            return
        if now - last_probe >= options.every:
            yield probe(run.pid)
            last_probe = time.monotonic()
    yield from metrics.new_samples()
    if run.returncode != 0:
        sys.exit(f"flat.py: the run ended with status {run.returncode}")


def record(options: Any) -> None:
    run_dir = options.out / "run"
    if run_dir.exists():
        refuse(f"{run_dir} exists already; choose another --out")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        run = subprocess.Popen([*options.command, "--run-dir", str(run_dir)])
    except OSError as error:
        refuse(str(error))
    try:
        with (options.out / "samples.jsonl").open("w") as file:
            for sample in follow(run, Metrics(run_dir / "metrics.jsonl"), options):
                print(json.dumps(sample), file=file, flush=True)
    finally:
        run.terminate()
        run.wait()


@dataclass
class Interval:
    speed: float  # steps a second
    loop: float  # seconds
    megabytes: dict[str, float]


class Recording:
    def __init__(self, samples: list[Sample]) -> None:
        self.lines = [sample for sample in samples if "steps" in sample]
        self.probes = [sample for sample in samples if "loop" in sample]
        if not self.lines or not self.probes:
            refuse("the run was too short to measure")
        # The run's clock starts at this reading of ours; the line read soonest tells it best.
        origin = min(line["clock"] - line["seconds"] for line in self.lines)
        self.probe_seconds = [probe["clock"] - origin for probe in self.probes]

    def probes_between(self, before: Sample, after: Sample) -> list[Sample]:
        first = bisect.bisect(self.probe_seconds, before["seconds"])
        return self.probes[first : bisect.bisect(self.probe_seconds, after["seconds"])]

    def speed(self, before: Sample, after: Sample) -> float:
        paused = sum(probe["pause"] for probe in self.probes_between(before, after))
        seconds = max(after["seconds"] - before["seconds"] - paused, 1e-9)
        return float((after["steps"] - before["steps"]) / seconds)

    def interval(self, key: str, start: float, end: float) -> Interval:
        """The medians over the lines whose `key` is from start to end."""
        lines = [line for line in self.lines if start <= line[key] <= end]
        probes = self.probes_between(lines[0], lines[-1]) if lines else []
        if len(lines) < 4 or len(probes) < 3:
            refuse(
                f"{key} {start:g} to {end:g} hold {len(lines)} lines of metrics and {len(probes)}"
                " calibrations, which is too few; lower run.log_rounds or --every"
            )
        sizes = [{**probe["mb"], "total": sum(probe["mb"].values())} for probe in probes]
        return Interval(
            speed=statistics.median(map(self.speed, lines, lines[1:])),
            loop=statistics.median(probe["loop"] for probe in probes),
            megabytes={
                name: statistics.median(size.get(name, 0) for size in sizes)
                for name in sizes[len(sizes) // 2]
            },
        )


def print_row(label: str, first: float, last: float) -> float:
    """Returns the size of the change, in percent."""
    change = 100 * (last / first - 1) if first else 0.0
    print(f"{label:28}{first:12.2f}{last:12.2f}{change:+9.2f}%")
    return abs(change)


def compare(options: Any) -> bool:
    try:
        text = (options.out / "samples.jsonl").read_text()
    except OSError as error:
        refuse(str(error))
    recording = Recording([json.loads(line) for line in text.splitlines()])
    end = recording.lines[-1][options.by]
    if options.first + 2 * options.length > end:
        refuse(f"the run lasted {end:g} {options.by}, which is too few for two intervals")
    first = recording.interval(options.by, options.first, options.first + options.length)
    last = recording.interval(options.by, end - options.length, end)

    print(f"\n{f'medians of {options.length:g} {options.by}':28}{'first':>12}{'last':>12}")
    print_row("steps/s", first.speed, last.speed)
    print_row("calibration loop, ms", 1e3 * first.loop, 1e3 * last.loop)
    speed = print_row("steps/s, corrected", first.speed, last.speed * last.loop / first.loop)
    memory = {
        name: print_row(f"resident MB, {name}", size, last.megabytes.get(name, 0))
        for name, size in first.megabytes.items()
    }
    flat = bool(speed <= options.speed_limit and memory["total"] <= options.memory_limit)
    limits = f"{options.speed_limit:g}% for speed and {options.memory_limit:g}% for memory"
    print(f"{'Flat' if flat else 'Not flat'}, with limits of {limits}.")
    return flat


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--out", type=Path, required=True, help="the folder for the run and the samples")
    add("--by", choices=("steps", "seconds"), required=True, help="the unit of the next two")
    add("--first", type=float, required=True, help="where the first interval starts")
    add("--length", type=float, required=True, help="the length of both intervals")
    add("--stop-after", type=float, help="seconds after which the run is stopped")
    add("--every", type=float, default=2, help="seconds between calibrations (2)")
    add("--speed-limit", type=float, default=5, help="in percent (5)")
    add("--memory-limit", type=float, default=1, help="in percent (1)")
    add("command", nargs="*", help="rondo train and its arguments, after --")
    options = parser.parse_args()
    # Unwinding resumes a suspended run, and then stops it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    if options.command:
        record(options)
    sys.exit(0 if compare(options) else 1)


if __name__ == "__main__":
    main()
