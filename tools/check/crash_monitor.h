// What a process that runs an environment leaves for the process that watches it, in memory that
// they share. It tells in which call a crash or a hang happened.
#pragma once

#include <stdatomic.h>

#include "actor/env/python/python.h"
#include "common/base/error.h"

// The texts are the program's own constants, and so have the same addresses after a fork.
typedef struct {
    _Atomic(const char *) check; // the one under way, or NULL
    _Atomic(const char *) call;  // the environment's function that is running, or NULL
    atomic_uint calls;           // begun so far
    atomic_bool finished;        // the two below are set
    bool passed;
    Error error;
} CrashMonitor;

static inline void crash_monitor_enter(CrashMonitor *monitor, const char *call) {
    python_count_progress(&monitor->calls);
    atomic_store_explicit(&monitor->call, call, memory_order_relaxed);
    atomic_fetch_add_explicit(&monitor->calls, 1, memory_order_relaxed);
}

static inline void crash_monitor_leave(CrashMonitor *monitor) {
    atomic_store_explicit(&monitor->call, NULL, memory_order_relaxed);
}

// Runs `work` in a child process, and returns what it returns. If the child crashes, exits, or
// begins no call for `timeout` seconds, that is the failure.
typedef bool (*Work)(CrashMonitor *monitor, const void *context, Error *err);
bool crash_monitor_run(Work work, const void *context, int timeout, Error *err);
