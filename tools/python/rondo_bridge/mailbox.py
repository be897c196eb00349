"""Short messages through shared memory. actor/env/python/mailbox.h explains them."""

import ctypes
import mmap
from os import sched_yield
from time import monotonic

from rondo_bridge import link

SEE_SOCKET = 0xFFFFFFFF
CALLS, REPLIES, BYTES = 0, 128, 256  # offsets of the mailboxes, and their end
OPEN, FULL, KIND = 0, 32, 64  # within one
POLL_SECONDS = 500e-6
# A yield that takes longer has let other work run. Then polling pauses, for twice as long each
# time. Every poll that is not disturbed shortens the next pause.
CROWDED_SECONDS, SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS, PAUSE_DECAY = 15e-6, 5e-4, 0.1, 0.95

libc = ctypes.CDLL(None)
sem_post, sem_trywait = libc.sem_post, libc.sem_trywait  # they return 0 for success


class Mailboxes:
    def __init__(self) -> None:
        memory = memoryview(mmap.mmap(link.MEMORY, BYTES))
        start = ctypes.c_char.from_buffer(memory)
        self.call_open = ctypes.byref(start, CALLS + OPEN)
        self.call_full = ctypes.byref(start, CALLS + FULL)
        self.reply_open = ctypes.byref(start, REPLIES + OPEN)
        self.reply_full = ctypes.byref(start, REPLIES + FULL)
        self.call_words = memory[CALLS + KIND :].cast("I")
        self.reply_words = memory[REPLIES + KIND :].cast("I")
        self.is_open = self.was_quick = False
        self.replied_at = self.paused_until = self.pause = 0.0

    def put(self, kind: int, payload: bytes) -> bool:
        """Returns whether the parent has the whole message."""
        if sem_trywait(self.reply_open):
            return False
        self.reply_words[0] = SEE_SOCKET if payload else kind
        sem_post(self.reply_full)
        return not payload

    def expect_call(self) -> None:
        """Comes before a reply, since the next call may follow that at once."""
        self.replied_at = now = monotonic()
        self.is_open = self.was_quick and now >= self.paused_until
        if self.is_open:
            sem_post(self.call_open)

    def poll(self) -> bool:
        """Returns whether the mailbox is full. Otherwise it has been closed."""
        now = monotonic()
        deadline = now + POLL_SECONDS
        while sem_trywait(self.call_full):
            if now > deadline and not sem_trywait(self.call_open):
                return False
            sched_yield()
            before, now = now, monotonic()
            if now - before > CROWDED_SECONDS:
                self.pause = min(2 * self.pause + SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
                self.paused_until, deadline = now + self.pause, 0.0
        self.pause *= PAUSE_DECAY
        return True

    def receive(self) -> tuple[int, int, bytes]:
        words = self.call_words
        if self.is_open and self.poll() and words[0] != SEE_SOCKET:
            request = words[0], words[1], b""
        else:
            request = link.receive()
        now = monotonic()
        self.was_quick = now - self.replied_at < POLL_SECONDS
        link.next_heartbeat = now + link.HEARTBEAT_SECONDS  # a call restarts the timeout too
        return request
