"""Short messages through shared memory. actor/env/python/mailbox.h explains them."""

import ctypes
import mmap
from os import sched_yield
from time import monotonic

from rondo_bridge import link

SEE_SOCKET = 0xFFFFFFFF
CALLS, REPLIES, BYTES = 0, 128, 256  # offsets of the mailboxes, and their end
WORDS = 32  # the offset of these within one
KIND, VECTOR, POLLS, CORE, DELAY = range(5)
POLL_SECONDS, CROWDED_SECONDS = 500e-6, 20e-6  # as in mailbox.c

libc = ctypes.CDLL(None)
sem_post, sem_trywait, sem_wait = libc.sem_post, libc.sem_trywait, libc.sem_wait  # 0 is success
sched_getcpu = libc.sched_getcpu


class Mailboxes:
    def __init__(self) -> None:
        memory = memoryview(mmap.mmap(link.MEMORY, BYTES))
        start = ctypes.c_char.from_buffer(memory)
        self.call_full, self.reply_full = ctypes.byref(start, CALLS), ctypes.byref(start, REPLIES)
        self.call_words = memory[CALLS + WORDS :].cast("I")
        self.reply_words = memory[REPLIES + WORDS :].cast("I")
        self.polls = self.delay = 0

    def reply(self, kind: int, payload: bytes) -> None:
        words = self.reply_words
        words[KIND], words[DELAY] = SEE_SOCKET if payload else kind, self.delay
        if not self.polls:
            words[CORE] = sched_getcpu() & 0xFFFF
        sem_post(self.reply_full)
        self.delay = 0
        if payload:
            link.send(kind, payload)

    def poll(self) -> bool:
        """Returns whether the call has come."""
        now = monotonic()
        deadline = now + POLL_SECONDS
        while sem_trywait(self.call_full):
            if now > deadline:
                return False
            sched_yield()
            before, now = now, monotonic()
            if now - before > CROWDED_SECONDS:
                self.delay = int(1e6 * min(now - before, 1))
                return False
        return True

    def receive(self) -> tuple[int, int, bytes]:
        if not (self.polls and self.poll()):
            while sem_wait(self.call_full):  # a signal ends the wait
                pass
        words = self.call_words
        kind, self.polls = words[KIND], words[POLLS]
        link.next_heartbeat = monotonic() + link.HEARTBEAT_SECONDS  # a call restarts the timeout
        return link.receive() if kind == SEE_SOCKET else (kind, words[VECTOR], b"")
