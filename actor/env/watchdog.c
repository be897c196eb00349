#include "actor/env/watchdog.h"

#include <stdatomic.h>
#include <unistd.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/threads.h"

enum { TICKS_PER_SECOND = 4 };

// One for each thread that has made a call. They last as long as the process.
typedef struct Caller {
    atomic_uint watchdog_counter; // odd during a call
    unsigned seen;
    int64_t ticks; // since it changed; a clock would also count a pause by Ctrl-Z
    struct Caller *next;
} Caller;

static _Atomic(Caller *) callers;
static atomic_int limit;
static _Atomic(void (*)(void)) before_exit;

__attribute__((noreturn)) static void give_up(void) {
    void (*tidy)(void) = before_exit;
    if (tidy) tidy();
    Error err;
    error_set(&err, EXIT_FAILED, "the environment hung for %d s in one call (--timeout)", limit);
    _exit(error_report(&err, "rondo"));
}

static void *watch(void *unused) {
    for (;;) {
        host_sleep(1.0 / TICKS_PER_SECOND);
        for (Caller *caller = callers; caller; caller = caller->next) {
            unsigned watchdog_counter = caller->watchdog_counter;
            caller->ticks = watchdog_counter % 2 == 1 && watchdog_counter == caller->seen
                                ? caller->ticks + 1
                                : 0;
            caller->seen = watchdog_counter;
            if (caller->ticks >= (int64_t)limit * TICKS_PER_SECOND) give_up();
        }
    }
    return unused;
}

bool watchdog_start(int seconds, Error *err) {
    if (atomic_exchange(&limit, seconds) != 0) return true;
    pthread_t thread;
    if (!thread_start(&thread, watch, NULL, err)) return false;
    CHECK(pthread_detach(thread) == 0);
    return true;
}

void watchdog_before_exit(void (*tidy)(void)) { before_exit = tidy; }

static void beat(void) {
    static _Thread_local Caller *self;
    if (atomic_load_explicit(&limit, memory_order_relaxed) == 0) return;
    if (!self) {
        self = NEW(Caller);
        self->next = callers;
        while (!atomic_compare_exchange_weak(&callers, &self->next, self)) continue;
    }
    atomic_fetch_add_explicit(&self->watchdog_counter, 1, memory_order_relaxed);
}

void watchdog_enter(void) { beat(); }
void watchdog_leave(void) { beat(); }
