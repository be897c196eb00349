"""Keeps what happens to the terminal or to the job from failing an environment."""

import contextlib
import io
import os
import select
import signal
import sys
from typing import Any

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PATIENCE_SECONDS = 1.0


class Output(io.FileIO):
    """Drops what is printed while the reader is gone or stalled, rather than raise or wait."""

    stalled = False

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        done = 0
        with contextlib.suppress(OSError):
            while done < len(view):
                patience = 0 if self.stalled else PATIENCE_SECONDS
                self.stalled = not select.select([], [self], [], patience)[1]
                if self.stalled:
                    break
                done += os.write(self.fileno(), view[done : done + select.PIPE_BUF])
        return len(view)


def guard_output() -> None:
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            Output(stream.fileno(), "w", closefd=False),
            encoding=stream.encoding,
            errors="backslashreplace",
            write_through=True,
        )
        for stream in (sys.stdout, sys.stderr)
    )


def leave_stopping_to_parent() -> None:
    """systemd and Slurm signal every process. The parent then closes the environments in order.

    A handler, unlike an ignored signal, does not pass to the programs that an environment starts.
    """
    usual = {number: signal.getsignal(number) for number in STOPS}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    for number in STOPS:
        if usual[number] != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    os.register_at_fork(after_in_child=restore)
