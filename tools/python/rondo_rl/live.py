"""A running `rondo train`, steered over its control socket (learner/run/control.h)."""

import json
import os
import select
import socket
import subprocess
import time
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rondo_rl import native
from rondo_rl.errors import RondoError
from rondo_rl.output import Output

if TYPE_CHECKING:
    from rondo_rl.policy import Policy

TICK_MILLISECONDS = 100
SAME_REQUEST_SECONDS = 1
STOPPED = "stopped by its controller"

# A forked child must not keep a socket open: its closing tells the learner that Python has died.
SOCKETS: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def close_sockets() -> None:
    for each in SOCKETS:
        each.close()


os.register_at_fork(after_in_child=close_sockets)


def end_process(process: subprocess.Popen[bytes], control: socket.socket | None = None) -> None:
    """Asks it to stop, and waits while it saves. A later Ctrl-C kills it."""
    began = time.monotonic()
    try:
        while True:
            try:
                process.terminate()
                if control:
                    control.close()
                process.wait()
                return
            except KeyboardInterrupt:  # a launcher may pass on the one that we also got
                if time.monotonic() - began >= SAME_REQUEST_SECONDS:
                    raise
    finally:
        process.kill()
        process.wait()


class Tail:
    """The lines that a file of JSON lines gains from now on."""

    def __init__(self, path: Path) -> None:
        self.path, self.offset = path, path.stat().st_size

    def new_lines(self) -> list[dict[str, Any]]:
        if self.path.stat().st_size == self.offset:
            return []
        with self.path.open("rb") as file:
            file.seek(self.offset)
            lines = [line for line in file if line.endswith(b"\n")]
        self.offset += sum(map(len, lines))
        return [json.loads(line) for line in lines]


class LiveRun:
    """While callbacks run, the learner is held between two rounds, and this shows that point."""

    path: Path
    total_steps: int
    num_envs: int
    rollout: int

    def __init__(self, words: Sequence[str], verbose: int, offset: int) -> None:
        self.steps = 0
        self.called_steps = 0  # catches up with `steps`, as callbacks are called for each
        self.offset = offset  # by which a model's count of steps is ahead of the run's
        self.metrics: dict[str, Any] = {}
        self._end: dict[str, Any] = {}
        self._policy: tuple[int, Policy] | None = None
        self._unread = bytearray()
        self._socket, theirs = socket.socketpair()
        SOCKETS.add(self._socket)
        with theirs:
            # In a session of its own, Ctrl-C reaches only Python, which passes it on. If Python
            # dies, the socket closes, and the learner saves and ends.
            self._process = subprocess.Popen(
                [native.program("rondo"), "train", f"--control={theirs.fileno()}", *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        assert self._process.stdout
        self._output = Output(self._process.stdout, verbose)
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)

    @property
    def num_timesteps(self) -> int:
        return self.called_steps + self.offset

    @property
    def episodes(self) -> int:
        return self.metrics["episodes"]

    def policy_bytes(self) -> bytes:
        """This round's policy, as a policy file."""
        size = self._ask("policy")["bytes"]
        while len(self._unread) < size:
            self._receive()
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data

    def policy(self) -> "Policy":
        from rondo_rl.policy import Policy

        if self._policy is None or self._policy[0] != self.steps:
            self._policy = (self.steps, Policy.from_bytes(self.policy_bytes()))
        return self._policy[1]

    def checkpoint(self) -> Path:
        """Saves this round in the run directory, which then stands still until the hold ends."""
        self._ask("evaluations")  # so that the files do not depend on the actors' speed
        self._ask("checkpoint")
        return self.path

    def start(self) -> None:
        """Waits until the run is set up, and held before its first round."""
        facts = self._next_event()
        self.path = Path(facts["directory"]).absolute()
        self.total_steps, self.num_envs = facts["total_steps"], facts["envs"]
        self.rollout = facts["rollout"]
        self._next_event()
        self.called_steps = self.steps

    def train_until(self, steps: int) -> Iterator[None]:
        """Trains to the first round that reaches `steps`. Yields at each report on the way."""
        event = self._ask(f"until {steps}")
        while event["event"] == "progress":
            yield
            event = self._next_event()

    def stop(self) -> None:
        """Ends the run where it is held. After its last round, that finishes it."""
        self._ask("evaluations")
        self._send("stop")
        while not self._end:
            self._note(self._read_event())
        self._wait()
        was_stopped = self._end["error"] == STOPPED and self._end["resumable"]
        if self._process.returncode != 0 and not was_stopped:
            raise self._failure()
        self._output.show_survived()

    def close(self) -> None:
        """Stops a run that is still going, with a checkpoint."""
        end_process(self._process, self._socket)
        self._output.finish()

    def _wait(self) -> None:
        self._process.wait()
        self._output.finish()

    def _failure(self) -> RondoError:
        self._wait()
        cause = self._output.explain(self._end.get("error"))
        return native.error_for(self._process.returncode, cause)

    def _send(self, command: str) -> None:
        try:
            self._socket.sendall(f"{command}\n".encode(), socket.MSG_NOSIGNAL)
        except ConnectionError:
            return  # the learner has ended, and the next read finds out why

    def _ask(self, command: str) -> dict[str, Any]:
        self._send(command)
        return self._next_event()

    def _receive(self) -> None:
        while not self._poll.poll(TICK_MILLISECONDS):
            self._output.show()
        try:
            data = self._socket.recv(1 << 16)
        except ConnectionError:
            data = b""
        if not data:
            raise self._failure()
        self._unread += data

    def _read_event(self) -> dict[str, Any]:
        while (end := self._unread.find(b"\n")) < 0:
            self._receive()
        event = json.loads(self._unread[:end])
        del self._unread[: end + 1]
        return event

    def _note(self, event: dict[str, Any]) -> None:
        if "metrics" in event:
            self.metrics, self.steps = event["metrics"], event["metrics"]["steps"]
            self._output.show()
        if event["event"] == "end":
            self._end = event

    def _next_event(self) -> dict[str, Any]:
        event = self._read_event()
        self._note(event)
        if self._end:
            raise self._failure()
        if event["event"] == "failed":
            raise RondoError(event["error"])
        return event
