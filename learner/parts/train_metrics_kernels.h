// Both kernels have one row.
#pragma once

#include "common/compute/kernel.h"
#include "learner/parts/accumulator.h"

typedef struct {
    Accumulator *accumulator;
} AccumulatorClear;

HD void accumulator_clear_row(const AccumulatorClear *k, int row) {
    (void)row;
    k->accumulator->round_updates = 0;
    for (int i = 0; i < MAX_TRAIN_METRICS; i++) k->accumulator->sums[i] = 0.0;
}
KERNEL(accumulator_clear, AccumulatorClear)

typedef struct {
    Accumulator *accumulator;
    const float *values[MAX_TRAIN_METRICS];
    int count;
} AccumulatorUpdate;

HD void accumulator_update_row(const AccumulatorUpdate *k, int row) {
    (void)row;
    Accumulator *accumulator = k->accumulator;
    accumulator->updates++;
    accumulator->round_updates++;
    for (int i = 0; i < k->count; i++) {
        float value = *k->values[i];
        accumulator->sums[i] += value;
        if (fmath_finite(value) || accumulator->fault_update != 0) continue;
        accumulator->fault_update = accumulator->updates;
        accumulator->fault_metric = i;
    }
}
KERNEL(accumulator_update, AccumulatorUpdate)
