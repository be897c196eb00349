"""Messages to and from the parent. actor/env/python/interpreter.h has the same numbers."""

import contextlib
import os
import struct

SOCKET, MEMORY = 3, 4  # descriptors
DESCRIBE, CREATE, DESTROY, RESET, STEP, SAVE, LOAD, DRAW, MEASURE = range(9)
OK, FAILED = range(2)
HEADER = struct.Struct("<IIQ")  # the call or its result, the vector, the bytes that follow


def keep_private() -> None:
    """A process that an environment starts must not hold the socket, and hide this one's death."""
    os.set_inheritable(SOCKET, False)
    os.register_at_fork(after_in_child=lambda: os.dup2(0, SOCKET) and None)


def read_exactly(count: int) -> bytes:
    data = os.read(SOCKET, count)
    while len(data) < count:
        more = os.read(SOCKET, count - len(data))
        if not more:
            raise EOFError
        data += more
    return data


def receive() -> "tuple[int, int, bytes]":
    call, vector, size = HEADER.unpack(read_exactly(HEADER.size))
    return call, vector, read_exactly(size) if size else b""


def send(result: int, payload: bytes) -> None:
    data = HEADER.pack(result, 0, len(payload)) + payload
    while data:
        data = data[os.write(SOCKET, data) :]


def refuse(why: str) -> None:
    """Answers the first request of a child that cannot serve. A spare one may get none."""
    with contextlib.suppress(EOFError, ConnectionError):
        receive()
        send(FAILED, why.encode(errors="replace"))
