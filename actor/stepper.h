// A vector of environments with its buffers, driven by a policy. Shards and trials are built on it.
#pragma once

#include <stdatomic.h>

#include "actor/env/task.h"
#include "common/policy/policy.h"

// Counts up on entering and on leaving each call of an environment, so that another thread can see
// one that hangs: the count stays odd. May be NULL wherever it is asked for.
typedef atomic_uint Pulse;

// What the calling thread brings.
typedef struct {
    Policy *policy;
    const float *weights;
    const Exploration *exploration; // NULL is greedy
    Pulse *pulse;
} Acting;

void task_spaces(const Task *task, Spaces *spaces);

// A hash of a short rollout with seeded random actions. Two builds of an environment that differ in
// their arithmetic or their rules give different ones. It is 0 for an unrepeatable environment.
bool task_fingerprint(const Task *task, uint64_t *hash, Pulse *pulse, Error *err);
