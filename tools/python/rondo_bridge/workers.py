"""A process for each copy of an environment whose copies would otherwise disturb each other.

A worker is a fork of this process, which has then never imported the environment. It answers the
same calls over a socket of its own.
"""

import contextlib
import json
import mmap
import os
import signal
import socket
from collections.abc import Callable
from typing import Any, NoReturn

from rondo_bridge import Refusal, copies, link, process
from rondo_bridge.vector import SIZE, split_states

EXIT_SECONDS = 2


class Died(Exception):
    def __init__(self, status: int) -> None:
        super().__init__("its process died")
        self.status = status

    def imitate(self) -> NoReturn:
        """Dies as the worker did, so that the parent reports the cause and restarts."""
        if os.WIFSIGNALED(self.status):
            with contextlib.suppress(OSError):  # SIGKILL has no handler
                signal.signal(os.WTERMSIG(self.status), signal.SIG_DFL)
            os.kill(os.getpid(), os.WTERMSIG(self.status))
        os._exit(os.WEXITSTATUS(self.status))


class Worker:
    serve: Callable[[], None]  # the server sets it
    living: list["Worker"] = []
    idle: list["Worker"] = []  # they have imported the environment, and hold no copy
    reusable = True

    def __init__(self) -> None:
        self.socket, theirs = (end.detach() for end in socket.socketpair())
        self.pid = os.fork()
        if self.pid == 0:
            self.live(theirs)
        os.close(theirs)
        Worker.living.append(self)

    def live(self, own_end: int) -> NoReturn:
        """It leaves by SystemExit, so that the environment's exit handlers run."""
        for worker in (self, *Worker.living):
            os.close(worker.socket)
        Worker.living.clear()
        os.dup2(own_end, link.SOCKET)
        os.close(own_end)
        process.leave_stopping_to_parent()
        copies.seed_global_generators(None)
        Worker.serve()
        raise link.Finished

    def call(self, call: int, request: Any = b"") -> bytes:
        if self not in Worker.living:
            raise Died(1 << 8)
        payload = request if isinstance(request, bytes) else json.dumps(request).encode()
        link.heartbeat()
        try:
            link.send(call, payload, self.socket)
            while (reply := link.receive(self.socket))[0] == link.PROGRESS:
                link.heartbeat()
        except (EOFError, ConnectionError):
            raise Died(self.end()) from None
        if reply[0] == link.FAILED:
            raise Refusal(reply[2].decode(errors="replace"))
        return reply[2]

    def end(self) -> int:
        """Returns the wait status."""
        if self not in Worker.living:
            return 0
        Worker.living.remove(self)
        link.heartbeat()
        with socket.socket(fileno=self.socket) as connection, contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_WR)
            connection.settimeout(EXIT_SECONDS)  # for its exit handlers
            connection.recv(1)
        os.kill(self.pid, signal.SIGKILL)
        link.heartbeat()
        return os.waitpid(self.pid, 0)[1]


def end_all() -> None:
    """They end side by side."""
    for worker in Worker.living:
        os.close(worker.socket)
    for worker in Worker.living:
        os.waitpid(worker.pid, 0)


def employ(request: dict[str, Any]) -> Worker:
    """Some simulators start only once in a process, so one that was used before may fail."""
    while Worker.idle:
        worker = Worker.idle.pop()
        if Worker.reusable:
            with contextlib.suppress(Refusal, Died):
                worker.call(link.CREATE, request)
                return worker
        Worker.reusable = False
        worker.end()
    worker = Worker()
    try:
        worker.call(link.CREATE, request)
    except Refusal:
        worker.end()
        raise
    return worker


class Isolated:
    """As Vector. Each worker has a Vector of one, on its own row of the shared memory."""

    def __init__(self, count: int, **request: Any) -> None:
        start = request["layout"]["chosen"]
        self.chosen = memoryview(mmap.mmap(link.MEMORY, start + count))[start:]
        self.workers: list[Worker] = []
        try:
            for row in range(count):
                self.workers.append(employ(request | {"count": 1, "row": row}))
        except Refusal:
            self.close()
            raise

    def close(self) -> None:
        for worker in self.workers:
            with contextlib.suppress(Refusal):  # the worker has printed the traceback
                worker.call(link.DESTROY)
                Worker.idle.append(worker)

    def call_chosen(self, call: int) -> None:
        for worker, chosen in zip(self.workers, self.chosen, strict=True):
            if chosen:
                worker.call(call)

    def reset(self) -> None:
        self.call_chosen(link.RESET)

    def step(self) -> None:
        self.call_chosen(link.STEP)

    def save(self) -> bytes:
        return b"".join(worker.call(link.SAVE) for worker in self.workers)

    def load(self, states: bytes) -> None:
        for worker, state in zip(
            self.workers, split_states(states, len(self.workers)), strict=True
        ):
            worker.call(link.LOAD, SIZE.pack(len(state)) + state)

    def draw(self, index: int, width: int, height: int) -> bytes:
        return self.workers[index].call(link.DRAW, [0, width, height])

    def measure(self) -> bytes:
        return self.workers[0].call(link.MEASURE)
