"""A command that trains many runs, with the output, errors and Ctrl-C of `train`."""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from rondo_rl import native
from rondo_rl.live import TICK_MILLISECONDS, end_process
from rondo_rl.output import TRACEBACK, Output

DIRECTORY = "[rondo directory] "


class PoolOutput(Output):
    def __init__(self, pipe: IO[bytes], verbose: int) -> None:
        super().__init__(pipe, verbose)
        self.directory = ""
        self.raiser: str | None = None  # the run whose environment gave the traceback

    def sort(self, line: str) -> None:
        if line.startswith(DIRECTORY):
            self.directory = line.removeprefix(DIRECTORY)
        else:
            super().sort(line)

    def from_learner(self, text: str, is_warning: bool) -> None:
        # What a run printed before it failed to start comes as warnings, each "DIRECTORY: LINE".
        if text.endswith(f": {TRACEBACK}"):
            self.raiser = text.removesuffix(TRACEBACK)
        if self.raiser and text.startswith(self.raiser):
            self.traceback.append(text.removeprefix(self.raiser))
        elif is_warning:
            warnings.warn(text, RuntimeWarning, stacklevel=1)
        elif self.verbose and " --run-dir" not in text:  # Python resumes otherwise
            print(text, flush=True)


def run_long(words: Sequence[str], run_dir: str | os.PathLike[str] | None, verbose: int) -> Path:
    """Returns the command's directory."""
    with tempfile.TemporaryFile() as results:
        # In a session of its own, Ctrl-C reaches only Python, which passes it on.
        process = subprocess.Popen(
            [native.program("rondo"), *words],
            stdin=subprocess.DEVNULL,
            stdout=results,
            stderr=subprocess.PIPE,
            env=os.environ | {"RONDO_CALLER": str(os.getpid())},
            start_new_session=True,
        )
        assert process.stderr
        output = PoolOutput(process.stderr, verbose)
        try:
            while process.poll() is None:
                output.reader.join(TICK_MILLISECONDS / 1000)
                output.show()
        except KeyboardInterrupt:
            output.show()  # the directory may be among the lines since the last tick
            if output.directory:
                print(
                    f"stopping; the same call with run_dir={output.directory!r} resumes it",
                    file=sys.stderr,
                )
            raise
        finally:
            end_process(process)
        output.finish()
        if verbose:
            results.seek(0)
            print(results.read().decode(errors="replace"), end="", flush=True)
    if process.returncode != 0:
        raise native.error_for(process.returncode, output.explain(None))
    output.show_survived()
    return Path(output.directory if run_dir is None else run_dir).absolute()
