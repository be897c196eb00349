"""The commands that pip installs. Each becomes its program, so signals and status are its own."""

import os
import signal
import sys
from typing import NoReturn

from rondo_rl.native import program


def become(name: str) -> NoReturn:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.environ.setdefault("RONDO_PYTHON", sys.executable)
    os.execv(program(name), [name, *sys.argv[1:]])


def rondo() -> NoReturn:
    become("rondo")


def learner() -> NoReturn:
    become("learner")


def actor() -> NoReturn:
    become("actor")
