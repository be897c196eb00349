#include "actor/env/python/mailbox.h"

#include <sched.h>
#include <stddef.h>
#include <time.h>

#include "common/base/host.h"
#include "common/base/memory.h"

#define POLL_SECONDS 500e-6   // beside a longer wait, waking up costs little
#define CROWDED_SECONDS 20e-6 // a yield that takes longer has let other work run
#define LONGEST_PAUSE_SECONDS 0.2
#define PAUSE_DECAY 0.95
#define MOVE_INTERVAL_SECONDS 2e-3
enum { PAUSE_FACTOR = 5 }; // times the delay that caused it
enum { SECOND_NANOSECONDS = 1000000000 };

_Static_assert(offsetof(Mailbox, kind) == 32 && sizeof(Mailbox) == 128,
               "mailbox.py has this layout");

void mailboxes_init(Mailboxes *boxes) {
    *boxes = (Mailboxes){0};
    CHECK(sem_init(&boxes->calls.full, 1, 0) == 0 && sem_init(&boxes->replies.full, 1, 0) == 0);
}

// The thread is not pinned: the kernel leaves it there until another core is idle.
static void move_to_core(uint32_t core) {
    cpu_set_t allowed, one;
    if (core >= CPU_SETSIZE || sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
        !CPU_ISSET(core, &allowed))
        return;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0)
        (void)sched_setaffinity(0, sizeof allowed, &allowed);
}

// Each pause is twice as long as the last, unless undisturbed polls have come between them.
static void pause_polling(Polling *polling, double delay) {
    polling->pause = MIN(2 * polling->pause + PAUSE_FACTOR * delay, LONGEST_PAUSE_SECONDS);
    polling->paused_until = host_seconds() + polling->pause;
}

void mailboxes_call(Mailboxes *boxes, Polling *polling, uint32_t kind, uint32_t vector) {
    double now = polling->called_at = host_seconds();
    bool crowded = now < polling->paused_until, quick = now - polling->replied_at < POLL_SECONDS;
    uint32_t core = boxes->replies.core;
    if (crowded && quick && !boxes->calls.polls && now >= polling->next_move &&
        (int)core != sched_getcpu()) {
        move_to_core(core);
        polling->next_move = host_seconds() + MOVE_INTERVAL_SECONDS;
    }
    if (!crowded) polling->pause *= PAUSE_DECAY;
    polling->polls = !crowded && polling->child_is_quick;
    boxes->calls.polls = !crowded && quick;
    boxes->calls.kind = kind;
    boxes->calls.vector = vector;
    (void)sem_post(&boxes->calls.full);
}

static bool poll_for(Mailbox *box, Polling *polling) {
    polling->polls = false;
    for (double now = host_seconds(); sem_trywait(&box->full) != 0;) {
        if (now - polling->called_at > POLL_SECONDS) return false;
        double before = now;
        (void)sched_yield();
        now = host_seconds();
        if (now - before > CROWDED_SECONDS) {
            pause_polling(polling, now - before);
            return false;
        }
    }
    return true;
}

static bool sleep_on(Mailbox *box) {
    struct timespec end;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &end) == 0);
    end.tv_nsec += SECOND_NANOSECONDS / MAILBOX_WAITS_PER_SECOND;
    end.tv_sec += end.tv_nsec / SECOND_NANOSECONDS;
    end.tv_nsec %= SECOND_NANOSECONDS;
    return sem_clockwait(&box->full, CLOCK_MONOTONIC, &end) == 0;
}

bool mailboxes_await(Mailboxes *boxes, Polling *polling) {
    Mailbox *box = &boxes->replies;
    if (!(polling->polls && poll_for(box, polling)) && !sleep_on(box)) return false;
    polling->replied_at = host_seconds();
    polling->child_is_quick = polling->replied_at - polling->called_at < POLL_SECONDS;
    if (box->delay) pause_polling(polling, 1e-6 * box->delay);
    return true;
}
