"""Runs programs, and turns their failures into one line."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]


class RaceError(Exception):
    """Why one side, or one row, has no result."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def cause(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()] or ["it said nothing"]
    raised = [line for line in lines if "Error: " in line]  # Python's last, or a compiler's first
    return (raised[-1:] or [line for line in lines if "error: " in line] or lines[-1:])[0][:300]


def call(
    command: Command, variables: Mapping[str, str] | None = None, directory: Path | None = None
) -> str:
    """Returns the standard output."""
    name, environment = Path(command[0]).name, {**os.environ, **(variables or {})}
    try:
        done = subprocess.run(
            command, env=environment, cwd=directory, capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise RaceError(f"cannot run {name}: {error.strerror}") from error
    if done.returncode != 0:
        if len(lines := done.stderr.splitlines()) > 1:
            say("\n".join(lines[-20:]))
        raise RaceError(f"{name} ended with {done.returncode}: {cause(done.stderr or done.stdout)}")
    return done.stdout
