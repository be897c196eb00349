// Sums of the training metrics, kept on the device. The host reads a copy once a round.
#pragma once

#include "common/base/portable.h"

enum { MAX_TRAIN_METRICS = 16 };

typedef struct {
    int64_t updates; // since the run began
    int64_t round_updates;
    double sums[MAX_TRAIN_METRICS]; // over the round's updates
    int64_t fault_update;           // the first update, from 1, with a NaN or infinite metric; or 0
    int fault_metric;
} Accumulator;
