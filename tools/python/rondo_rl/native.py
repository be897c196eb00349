"""The programs and libraries that travel inside the package."""

import subprocess
from os import PathLike
from pathlib import Path

from rondo_rl.errors import InputError, RondoError

PACKAGE = Path(__file__).parent
INCLUDE = PACKAGE / "include"  # for plug-ins: cc -I
BAD_INPUT = 2


def program(name: str) -> Path:
    return PACKAGE / "bin" / name


def library(name: str) -> Path:
    return PACKAGE / "lib" / "rondo" / name


def error_for(status: int, text: str) -> RondoError:
    return (InputError if status == BAD_INPUT else RondoError)(text.strip())


def rondo(*words: str | PathLike[str]) -> str:
    """Runs a short command, and returns what it printed."""
    done = subprocess.run(
        [program("rondo"), *words], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise error_for(done.returncode, done.stderr)
    return done.stdout
