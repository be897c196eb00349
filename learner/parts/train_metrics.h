// A training metric is a named float in device memory that each update sets, such as its loss.
// Metrics are averaged for the reports, and watched for NaN and infinity, without stopping the
// device.
#pragma once

#include "common/base/arena.h"
#include "learner/parts/accumulator.h"
#include "learner/state.h"

typedef struct TrainMetrics {
    Device *device;
    Accumulator *accumulator; // device memory
    int64_t *updates;         // &accumulator->updates
    int count;
    const char *names[MAX_TRAIN_METRICS];
    const float *values[MAX_TRAIN_METRICS];
} TrainMetrics;

// The arena owns its memory; ask arena_ok before using it.
void train_metrics_init(TrainMetrics *metrics, Device *device, Arena *arena, StateList *state);

// Add them in the order in which an update computes them, so that a fault is named at its source.
void train_metrics_add(TrainMetrics *metrics, const char *name, const float *value);

void train_metrics_begin_round(const TrainMetrics *metrics);

// Ends an update: accumulates every metric, and counts the update.
void train_metrics_record(const TrainMetrics *metrics);
