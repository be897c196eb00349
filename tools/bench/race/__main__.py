"""Races Rondo against its peers, and prints Markdown. Progress goes to standard error."""

import argparse
import dataclasses
import json
import shlex
import sys
from pathlib import Path

from . import machine, report
from .peers import PEERS
from .process import RaceError, call
from .rondo import Rondo
from .rows import ROWS
from .turns import Outcome, race
from .work import Row

METHOD = """\
Figures are medians, with the least and the most, of {turns} turns, or of {seeds} seeds to a score.
Rondo's time is its whole process, actor included. A peer's leaves out its imports and set-up."""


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
    parser.add_argument("--turns", type=positive, default=3, help="runs of each side, for a rate")
    parser.add_argument("--seeds", type=positive, default=5, help="the same, for a time to a score")
    arguments = parser.parse_args()
    names = [row.name for row in ROWS]
    for name in arguments.rows:
        if name not in names:
            parser.error(f"no row is named {name}; the rows are {' '.join(names)}")
    return arguments


def heading(rondo: Rondo, rows: list[Row]) -> str:
    used = [peer for name, peer in PEERS.items() if any(row.peer == name for row in rows)]
    packages = dict.fromkeys(package for peer in used for package in peer.requirements)
    versions = [call([rondo.program, "--version"]).strip(), *packages]
    return (
        f"{machine.processor('model name')}, cores: {machine.CORES}.\n"
        f"{', '.join(versions).replace('==', ' ')}."
    )


def save(path: Path, about: str, outcomes: list[Outcome]) -> None:
    raw = {"about": about, "rows": [dataclasses.asdict(outcome) for outcome in outcomes]}
    path.write_text(json.dumps(raw, indent=1) + "\n")


def main() -> int:
    arguments = parse()
    rondo = Rondo(arguments.build / "bin/rondo")
    rows = [row for row in ROWS if row.name in arguments.rows or not arguments.rows]
    if arguments.list:
        for row in rows:
            print(f"{row.name}: {row.title}\n    {shlex.join(rondo.command(row, 1))}")
        return 0

    about, outcomes = heading(rondo, rows), []
    directory = (arguments.peers or arguments.build / "peers").resolve()
    for row in rows:
        peer = PEERS[row.peer](directory) if row.peer else None
        outcomes.append(race(row, rondo, peer, arguments.seeds if row.goal else arguments.turns))
        save(arguments.build / "bench.json", about, outcomes)
    parts = [
        about,
        METHOD.format(turns=arguments.turns, seeds=arguments.seeds),
        report.results(outcomes),
        report.details(outcomes, 1),
        report.problems(outcomes),
    ]
    print("\n\n".join(filter(None, parts)))
    return 0 if all(outcome.ours for outcome in outcomes) else 1


try:
    sys.exit(main())
except RaceError as error:
    sys.exit(f"race: {error}")
except KeyboardInterrupt:
    sys.exit("race: stopped")
