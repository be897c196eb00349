"""Sorts what a run's processes print: the learner's lines, its warnings, and the environment's."""

import re
import sys
import threading
import warnings
from collections import deque
from typing import IO

# The learner marks its lines when it has a controller. The others are the programs' own errors.
MARKED = re.compile(r"\[rondo( warning)?\] (.*)")
COMPLAINT = re.compile(r"(?:rondo(?: train)?|learner|actor): (.*)")
TRACEBACK = "Traceback (most recent call last):"
CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
MAX_MISHAPS = 5


class Output:
    """A thread reads the pipe, so that no process waits for a callback. `show` does the rest."""

    def __init__(self, pipe: IO[bytes], verbose: int) -> None:
        self.verbose = verbose
        self.unshown: deque[str] = deque()
        self.mishaps: list[str] = []  # failed jobs and dead actors, which a run may survive
        self.last_complaint = ""
        self.traceback: list[str] = []  # the environment's latest, with those it is chained to
        self.in_frames = False
        self.reader = threading.Thread(target=self.read, args=(pipe,), daemon=True)
        self.reader.start()

    def read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                self.unshown.append(line.decode(errors="replace").rstrip("\n"))

    def show(self) -> None:
        while self.unshown:
            self.sort(self.unshown.popleft())

    def finish(self) -> None:
        # A process that the environment has detached may keep the pipe open.
        self.reader.join(timeout=2)
        self.show()

    def sort(self, line: str) -> None:
        if marked := MARKED.search(line):
            if marked.start():
                self.from_environment(line[: marked.start()])
            self.from_learner(marked[2], is_warning=bool(marked[1]))
        elif complaint := COMPLAINT.match(line):
            self.last_complaint = complaint[1]
            if "restarting it" in line:
                self.note_mishap(complaint[1])
        else:
            self.from_environment(line)

    def from_learner(self, text: str, is_warning: bool) -> None:
        if text.startswith("a job failed"):
            self.note_mishap(text)
        elif is_warning:
            warnings.warn(text, RuntimeWarning, stacklevel=1)
        elif self.verbose and "rondo train --run-dir" not in text:  # Python resumes otherwise
            print(text, flush=True)

    def note_mishap(self, text: str) -> None:
        if self.verbose:
            print(text, flush=True)
        if text not in self.mishaps and len(self.mishaps) < MAX_MISHAPS:
            self.mishaps.append(text)

    def from_environment(self, line: str) -> None:
        if line == TRACEBACK:
            is_chained = any(earlier.startswith(CHAINED) for earlier in self.traceback[-2:])
            self.traceback = [*self.traceback, line] if is_chained else [line]
            self.in_frames = True
        elif self.in_frames or (self.traceback and (not line or line.startswith(CHAINED))):
            self.traceback.append(line)
            self.in_frames &= line.startswith(" ")
        else:
            print(line, file=sys.stderr, flush=True)

    def show_survived(self) -> None:
        """For a run that has ended well, what was kept back for an error's message."""
        if self.traceback:
            print(*self.traceback, sep="\n", file=sys.stderr)
        for mishap in self.mishaps:
            warnings.warn(f"{mishap}; the run went on", RuntimeWarning, stacklevel=1)

    def explain(self, cause: str | None) -> str:
        """The message for a run that has failed. `cause` is the learner's, if it gave one."""
        parts = [cause or self.last_complaint or "rondo ended without giving a cause"]
        if self.traceback:
            parts[0] = re.sub(r" \(traceback: .*", "", parts[0])
            parts += ["", "In the environment's process:", *self.traceback]
        elif self.mishaps and not self.mishaps[0].startswith("a job failed"):
            parts.append(f"Before that, {self.mishaps[0]}")
        return "\n".join(parts).strip()
