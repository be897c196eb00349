// What a process that runs an environment leaves for the process that watches it, in memory that
// they share. So a crash or a hang can be placed.
#pragma once

#include <stdatomic.h>

#include "common/base/error.h"

// The texts are the program's own constants, and so have the same addresses after a fork.
typedef struct {
    _Atomic(const char *) check; // the one under way, or NULL
    _Atomic(const char *) call;  // the environment's function that is running, or NULL
    atomic_uint calls;           // begun so far
    atomic_bool finished;        // the two below are set
    bool passed;
    Error error;
} Witness;

static inline void witness_enter(Witness *witness, const char *call) {
    atomic_store_explicit(&witness->call, call, memory_order_relaxed);
    atomic_fetch_add_explicit(&witness->calls, 1, memory_order_relaxed);
}

static inline void witness_leave(Witness *witness) {
    atomic_store_explicit(&witness->call, NULL, memory_order_relaxed);
}

// Runs `work` in a child process, and returns what it returns. If the child crashes, exits, or
// begins no call for `timeout` seconds, that is the failure.
typedef bool (*Work)(Witness *witness, const void *context, Error *err);
bool witness_run(Work work, const void *context, int timeout, Error *err);
