"""Races Rondo against its peers, and prints Markdown. Progress goes to standard error."""

import argparse
import dataclasses
import json
import shlex
import sys
from pathlib import Path

from . import install, machine, report
from .peers import PEERS
from .process import RaceError, call
from .rondo import Rondo
from .rows import ROWS
from .turns import Outcome, race
from .work import Row, needs_mujoco

METHOD = """\
Results are medians, with the least and the most. Turns: {turns}; seeds to a score: {seeds}.
Rondo's time is its whole process, actor included. A peer's leaves out its imports and set-up.
A single update is timed alike on both sides, as the best of a few intervals."""
GIGAFLOPS = """\
Below, GFLOP/s are the products in Rondo's updates over its whole time, against the peak of all the
cores. A backward pass counts as two forward ones, and Winograd convolutions as direct ones.
A score is that of the last 100 training episodes, or of the evaluation that ended the run."""


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("race", description=__doc__)
    parser.add_argument("rows", nargs="*", help="the rows to run (default: all)")
    parser.add_argument("--list", action="store_true", help="show each row's Rondo command")
    parser.add_argument("--build", type=Path, default=Path("build"), help="Rondo's build directory")
    parser.add_argument("--peers", type=Path, help="where peers are installed (BUILD/peers)")
    parser.add_argument("--turns", type=positive, default=5, help="runs of each side, for a rate")
    parser.add_argument("--seeds", type=positive, default=5, help="the same, for a time to a score")
    arguments = parser.parse_args()
    names = [row.name for row in ROWS]
    for name in arguments.rows:
        if name not in names:
            parser.error(f"no row is named {name}; the rows are {' '.join(names)}")
    return arguments


def heading(rondo: Rondo, rows: list[Row], isa: str) -> str:
    used = [peer for name, peer in PEERS.items() if any(row.peer == name for row in rows)]
    packages = dict.fromkeys(package for peer in used for package in peer.requirements)
    versions = [call([rondo.program, "--version"]).strip(), *packages]
    if any(needs_mujoco(row.settings) for row in rows):
        versions.append(f"and for MuJoCo's tasks {', '.join(install.MUJOCO)}")
    return (
        f"{machine.processor('model name')}, {isa}, cores: {machine.CORES}, "
        f"bf16 flags: {' '.join(machine.bf16_flags()) or 'none'}.\n"
        f"{', '.join(versions).replace('==', ' ')}."
    )


def arithmetic(peaks: dict[int, float], gemm: list[str]) -> str:
    all_cores = f", {peaks[max(peaks)]:.0f} on {max(peaks)}" if len(peaks) > 1 else ""
    blas = f", {gemm[2]} times OpenBLAS's {gemm[1]}" if len(gemm) > 1 else ""
    return (
        f"The peak is {peaks[1]:.0f} GFLOP/s on one thread{all_cores} (`rondo bench peak`).\n"
        f"Matrix products on one thread reach {gemm[0]}{blas} (`rondo bench gemm`).\n{GIGAFLOPS}"
    )


def without_missing_gpu(rondo: Rondo, rows: list[Row]) -> tuple[list[Row], str]:
    on_cpu = [row for row in rows if row.device == "cpu"]
    reason = rondo.why_no_gpu() if on_cpu != rows else None
    return (on_cpu, f"The GPU's rows were skipped: {reason}.") if reason else (rows, "")


def save(path: Path, about: str, outcomes: list[Outcome]) -> None:
    raw = {"about": about, "rows": [dataclasses.asdict(outcome) for outcome in outcomes]}
    path.write_text(json.dumps(raw, indent=1) + "\n")


def main() -> int:
    arguments = parse()
    directory = (arguments.peers or arguments.build / "peers").resolve()
    rondo = Rondo(arguments.build.absolute() / "bin/rondo", directory)
    rows = [row for row in ROWS if row.name in arguments.rows or not arguments.rows]
    if arguments.list:
        for row in rows:
            print(f"{row.name}: {row.title}")
            for precision in row.precisions:
                print(f"    {shlex.join(rondo.command(row, 1, precision))}")
        return 0

    rows, skipped = without_missing_gpu(rondo, rows)
    isa, peaks = rondo.peak()
    about, speeds = heading(rondo, rows, isa), arithmetic(peaks, rondo.gemm())
    outcomes = []
    for row in rows:
        peer = PEERS[row.peer](directory) if row.peer else None
        outcomes.append(race(row, rondo, peer, arguments.seeds if row.goal else arguments.turns))
        save(arguments.build / "bench.json", f"{about}\n{speeds}", outcomes)
    parts = [
        about,
        METHOD.format(turns=arguments.turns, seeds=arguments.seeds),
        report.results(outcomes),
        report.precisions(outcomes),
        skipped,
        speeds,
        report.details(outcomes, max(peaks.values())),
        report.trials(outcomes),
        report.problems(outcomes),
    ]
    print("\n\n".join(filter(None, parts)))
    return 0 if outcomes and all(outcome.ours for outcome in outcomes) else 1


try:
    sys.exit(main())
except RaceError as error:
    sys.exit(f"race: {error}")
except KeyboardInterrupt:
    sys.exit("race: stopped")
