"""Messages to and from the parent. actor/env/python/interpreter.h has the same numbers."""

import contextlib
import os
import struct
from time import monotonic
from typing import Any

SOCKET, MEMORY = 3, 4  # descriptors
DESCRIBE, CREATE, DESTROY, RESET, STEP, SAVE, LOAD, DRAW, MEASURE, COMPARE = range(10)
RUN_CHECK = 10  # only from a child to its workers
OK, FAILED, PROGRESS = range(3)
HEARTBEAT_SECONDS = 0.02
HEADER = struct.Struct("<IIQ")  # the call or its result, the vector, the bytes that follow

next_heartbeat = float("inf")  # until there is a parent
mailboxes: Any = None  # mailbox.py's; a fork has none


class Finished(SystemExit):
    """Ends a worker, from within the call that forked it."""


def leave_parent() -> None:
    global mailboxes
    mailboxes = None
    os.dup2(0, SOCKET)


def keep_private() -> None:
    """A process that an environment starts must not hold the socket, and hide this one's death."""
    os.set_inheritable(SOCKET, False)
    os.register_at_fork(after_in_child=leave_parent)


def read_exactly(socket: int, count: int) -> bytes:
    data = os.read(socket, count)
    while len(data) < count:
        more = os.read(socket, count - len(data))
        if not more:
            raise EOFError
        data += more
    return data


def receive(socket: int = SOCKET) -> "tuple[int, int, bytes]":
    call, vector, size = HEADER.unpack(read_exactly(socket, HEADER.size))
    return call, vector, read_exactly(socket, size) if size else b""


def send(kind: int, payload: bytes, socket: int = SOCKET) -> None:
    data = HEADER.pack(kind, 0, len(payload)) + payload
    while data:
        data = data[os.write(socket, data) :]


def heartbeat() -> None:
    """Restarts the parent's run.env_timeout. Comes before each call of an environment."""
    global next_heartbeat
    if monotonic() > next_heartbeat:
        next_heartbeat = monotonic() + HEARTBEAT_SECONDS
        with contextlib.suppress(ConnectionError):  # the next read or reply will notice
            send(PROGRESS, b"")


def refuse(why: str) -> None:
    """Answers the first request of a child that cannot serve. A spare one may get none."""
    with contextlib.suppress(EOFError, ConnectionError):
        receive()
        send(FAILED, why.encode(errors="replace"))
