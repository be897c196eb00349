"""librondo_policy.so through ctypes. tools/embed/embed.h is the other side."""

import ctypes
import functools
import json
import weakref
from typing import Any

import numpy as np
from rondo_bridge.spaces import MAX_FIELDS

from rondo_rl import native
from rondo_rl.errors import RondoError


class Error(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("text", ctypes.c_char * 1024))

    def exception(self) -> RondoError:
        return native.error_for(self.status, self.text.decode(errors="replace"))


class Batch(ctypes.Structure):
    _fields_ = (
        ("count", ctypes.c_int32),
        ("sample", ctypes.c_int32),
        ("epsilon", ctypes.c_float),
        ("temperature", ctypes.c_float),
        ("seed", ctypes.c_uint64),
        ("call", ctypes.c_uint64),
        ("frames", ctypes.c_void_p * MAX_FIELDS),
        ("mask", ctypes.c_void_p),
        ("hidden", ctypes.c_void_p),
        ("actions", ctypes.c_void_p),
    )


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(native.library("librondo_policy.so")))
    except OSError as error:
        raise RondoError(f"cannot load the policy library: {error}") from None
    pointer = ctypes.c_void_p
    signatures: dict[str, tuple[Any, list[Any]]] = {
        "open": (pointer, [ctypes.c_char_p, ctypes.c_size_t, pointer]),
        "close": (None, [pointer]),
        "act": (ctypes.c_bool, [pointer, pointer, pointer]),
        "describe": (ctypes.c_char_p, [pointer]),
        "graph": (ctypes.c_char_p, [pointer]),
        "weights": (ctypes.POINTER(ctypes.c_float), [pointer]),
    }
    for name, signature in signatures.items():
        function = getattr(loaded, f"rondo_policy_{name}")
        function.restype, function.argtypes = signature
    return loaded


class Network:
    """A policy file, opened in C. One thread at a time may use it."""

    def __init__(self, data: bytes) -> None:
        self.library, self.error = library(), Error()
        self.error_address = ctypes.addressof(self.error)
        self.handle = self.library.rondo_policy_open(data, len(data), self.error_address)
        if not self.handle:
            raise self.error.exception()
        # At exit, a daemon thread may still be acting.
        weakref.finalize(self, self.library.rondo_policy_close, self.handle).atexit = False
        self.description: dict[str, Any] = json.loads(
            self.library.rondo_policy_describe(self.handle)
        )

    def act(self, batch: Batch) -> None:
        address = ctypes.addressof(batch)
        if not self.library.rondo_policy_act(self.handle, address, self.error_address):
            raise self.error.exception()

    def graph(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What tools/embed/graph.c writes, and a flat copy of each tensor."""
        graph = json.loads(self.library.rondo_policy_graph(self.handle))
        places = graph.pop("tensors")
        size = max(offset + count for offset, count in places.values())
        weights = np.ctypeslib.as_array(self.library.rondo_policy_weights(self.handle), (size,))
        return graph, {name: weights[at : at + n].copy() for name, (at, n) in places.items()}
