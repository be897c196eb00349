"""Rondo's side of a row."""

import json
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import install, machine
from .process import RaceError, call, cause
from .work import Row, Run, check_work, needs_mujoco

POLL_SECONDS = 0.005


def evaluations(path: Path) -> list[dict[str, Any]]:
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]  # the last may be half written


@dataclass(frozen=True)
class Rondo:
    program: Path
    peers: Path  # where MuJoCo is installed

    def command(self, row: Row, seed: int, precision: str = "fp32") -> list[str]:
        if row.update:
            words = ["--device", row.device]
            words += ["--precision", precision] if precision != "fp32" else []
            return [str(self.program), "bench", "updates", row.update, *words]
        words = [f"{key}={value}" for key, value in row.job(seed).items()]
        words += [f"run.precision={precision}"] if precision != "fp32" else []
        words += ["--seeds", str(row.seeds)] if row.seeds > 1 else []
        return [str(self.program), "train", *([row.preset] if row.preset else []), *words]

    def precisions(self, row: Row) -> list[str]:
        """Without its instructions, bf16 is only slower."""
        return [name for name in row.precisions if name == "fp32" or machine.bf16_flags()]

    def run(self, row: Row, seed: int, precision: str) -> Run:
        command = self.command(row, seed, precision)
        if row.update:
            return read_update(row.update, call(command))
        if needs_mujoco(row.settings):
            command += ["--python", str(install.mujoco_venv(self.peers).python)]
        with tempfile.TemporaryDirectory() as scratch:
            directory = Path(scratch, "run")
            command += ["--run-dir", str(directory)]
            if row.goal:
                return train_to_goal(command, directory, *row.goal)
            run = train(command, directory)
        if not row.preset:
            check_work(row.job(seed), run, "Rondo", row.seeds)
        return run

    def why_no_gpu(self) -> str | None:
        try:
            call([self.program, "bench", "updates", "cartpole-dqn", "--device", "cuda"])
        except RaceError as error:
            return str(error)
        return None

    def peak(self) -> tuple[str, dict[int, float]]:
        """The instruction set, and the GFLOP/s for each number of threads."""
        table = call([self.program, "bench", "peak"])
        rates = re.findall(r"^(\d+) +(\S+)$", table, re.MULTILINE)
        return re.findall(r"\((.*)\)", table)[0], {int(n): float(rate) for n, rate in rates}

    def gemm(self) -> list[str]:
        """The mean GFLOP/s, and where OpenBLAS is installed, its own and the ratio."""
        return call([self.program, "bench", "gemm"]).split("geometric mean")[1].split()


def read_update(name: str, table: str) -> Run:
    found = re.search(rf"^{name} +\S+ +(\S+) +\S+ +(\S+)$", table, re.MULTILINE)
    if not found:
        raise RaceError(f"rondo bench updates printed no line for {name}")
    seconds, gigaflops = 1e-6 * float(found[1]), float(found[2])
    return Run(seconds, updates=1, multiply_adds=0.5e9 * gigaflops * seconds)


def train(command: list[str], directory: Path) -> Run:
    """A group of seeds has the score and the busy share of its first."""
    start = time.perf_counter()
    call(command, directory=directory.parent)  # MuJoCo leaves a log where it runs
    seconds = time.perf_counter() - start
    summaries = [json.loads(path.read_text()) for path in sorted(directory.rglob("summary.json"))]
    updates, steps = (sum(each[key] for each in summaries) for key in ("updates", "steps"))
    keys = "return_mean", "learner_busy", "update_multiply_adds"
    return Run(seconds, updates, steps, *(summaries[0].get(key) for key in keys))


def train_to_goal(command: list[str], directory: Path, key: str, goal: float) -> Run:
    """From the launch until an evaluation at the goal is in the run's file."""
    log = directory.with_name("log")
    with log.open("w") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        while True:
            ended = process.poll() is not None
            so_far = evaluations(directory / "evaluations.jsonl")
            reached = [evaluation for evaluation in so_far if evaluation[key] >= goal]
            if reached or ended:
                break
            time.sleep(POLL_SECONDS)
        seconds = time.perf_counter() - start
    finally:
        process.terminate()
        process.wait()
    if not reached and (process.returncode != 0 or not so_far):
        raise RaceError(f"rondo ended with {process.returncode}: {cause(log.read_text())}")
    last = reached[0] if reached else so_far[-1]
    return Run(seconds, steps=last["steps"], score=last[key])
