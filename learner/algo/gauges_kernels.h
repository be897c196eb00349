// Both kernels have one row.
#pragma once

#include "common/compute/kernel.h"
#include "learner/algo/tally.h"

typedef struct {
    Tally *tally;
} TallyClear;

HD void tally_clear_row(const TallyClear *k, int row) {
    (void)row;
    k->tally->round_updates = 0;
    for (int i = 0; i < MAX_GAUGES; i++) k->tally->sums[i] = 0.0;
}
KERNEL(tally_clear, TallyClear)

typedef struct {
    Tally *tally;
    const float *values[MAX_GAUGES];
    int count;
} TallyUpdate;

HD void tally_update_row(const TallyUpdate *k, int row) {
    (void)row;
    Tally *tally = k->tally;
    tally->updates++;
    tally->round_updates++;
    for (int i = 0; i < k->count; i++) {
        float value = *k->values[i];
        tally->sums[i] += value;
        if (fmath_finite(value) || tally->fault_update != 0) continue;
        tally->fault_update = tally->updates;
        tally->fault_gauge = i;
    }
}
KERNEL(tally_update, TallyUpdate)
