#include "actor/env/python/mailbox.h"

#include <poll.h>
#include <sched.h>
#include <stddef.h>

#include "common/base/host.h"
#include "common/base/memory.h"

#define POLL_SECONDS 500e-6 // beside a longer wait, waking up costs little
#define LONGEST_PAUSE_SECONDS 0.25
enum { PAUSE_FACTOR = 50 }; // times the delay that caused it

_Static_assert(offsetof(Mailbox, full) == 32 && offsetof(Mailbox, kind) == 64 &&
                   sizeof(Mailbox) == 128,
               "mailbox.py has this layout");

static void mailbox_init(Mailbox *box) {
    CHECK(sem_init(&box->open, 1, 0) == 0 && sem_init(&box->full, 1, 0) == 0);
}

void mailboxes_init(Mailboxes *boxes) {
    mailbox_init(&boxes->calls);
    mailbox_init(&boxes->replies);
}

// The child stops polling where cores are scarce, and then so does the parent.
bool mailboxes_call(Mailboxes *boxes, Polling *polling, uint32_t kind, uint32_t vector) {
    polling->called_at = host_seconds();
    polling->is_open = false;
    if (sem_trywait(&boxes->calls.open) != 0) return false;
    polling->is_open = polling->was_quick && polling->called_at >= polling->paused_until &&
                       sem_post(&boxes->replies.open) == 0;
    boxes->calls.kind = kind;
    boxes->calls.vector = vector;
    (void)sem_post(&boxes->calls.full);
    return true;
}

// The child has taken the mailbox, and fills it next unless it dies.
static bool await_filling(Mailbox *box, int socket) {
    struct pollfd end = {.fd = socket, .events = POLLRDHUP};
    while (sem_trywait(&box->full) != 0)
        if (poll(&end, 1, 1) > 0) return sem_trywait(&box->full) == 0;
    return true;
}

uint32_t mailboxes_poll(Mailboxes *boxes, Polling *polling, int socket) {
    if (!polling->is_open) return MAILBOX_SEE_SOCKET;
    polling->is_open = false;
    Mailbox *box = &boxes->replies;
    bool full = false;
    double waited = 0;
    while (waited < POLL_SECONDS && !(full = sem_trywait(&box->full) == 0)) {
        (void)sched_yield();
        waited = host_seconds() - polling->called_at;
    }
    // Other work got the core for a whole time slice. A sleeper would have been woken sooner.
    if (waited > 2 * POLL_SECONDS)
        polling->paused_until = host_seconds() + MIN(PAUSE_FACTOR * waited, LONGEST_PAUSE_SECONDS);
    if (!full && sem_trywait(&box->open) != 0) full = await_filling(box, socket);
    return full ? box->kind : MAILBOX_SEE_SOCKET;
}

void polling_note_reply(Polling *polling) {
    polling->was_quick = host_seconds() - polling->called_at < POLL_SECONDS;
}
