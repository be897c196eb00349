// A gauge is a named float in device memory that each update sets, such as its loss. Gauges are
// averaged for the reports, and watched for NaN and infinity, without stopping the device.
#pragma once

#include "common/base/arena.h"
#include "learner/algo/tally.h"
#include "learner/state.h"

typedef struct Gauges {
    Device *device;
    Tally *tally; // device memory
    int count;
    const char *names[MAX_GAUGES];
    const float *values[MAX_GAUGES];
} Gauges;

// The arena owns its memory; ask arena_ok before using it.
void gauges_init(Gauges *gauges, Device *device, Arena *arena, StateList *state);

// Add them in the order in which an update computes them, so that a fault is named at its source.
void gauges_add(Gauges *gauges, const char *name, const float *value);

void gauges_begin_round(const Gauges *gauges);

// Ends an update: reads every gauge, and counts the update.
void gauges_record(const Gauges *gauges);

// The number of updates ended so far, in device memory.
static inline const int64_t *gauges_updates(const Gauges *gauges) {
    return &gauges->tally->updates;
}
