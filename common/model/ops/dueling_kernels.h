// A dueling head (Wang et al., 2016): q = value + advantage - mean advantage. A row is one
// network's outputs for one row of the batch.
#pragma once

#include "common/compute/kernel.h"

typedef struct {
    float *q;           // [rows, actions]
    const float *parts; // [rows, actions + 1]  the advantages, then the value
    int actions;
} DuelingJoin;

HD void dueling_join_row(const DuelingJoin *k, int row) {
    const float *parts = k->parts + (int64_t)row * (k->actions + 1);
    float sum = 0.0f;
    for (int a = 0; a < k->actions; a++) sum += parts[a];
    float base = parts[k->actions] - sum / (float)k->actions;
    for (int a = 0; a < k->actions; a++) k->q[(int64_t)row * k->actions + a] = base + parts[a];
}
KERNEL(dueling_join, DuelingJoin)

typedef struct {
    float *d_parts;  // [rows, actions + 1]
    const float *dq; // [rows, actions]
    int actions;
} DuelingSplit;

HD void dueling_split_row(const DuelingSplit *k, int row) {
    const float *dq = k->dq + (int64_t)row * k->actions;
    float *d_parts = k->d_parts + (int64_t)row * (k->actions + 1);
    float sum = 0.0f;
    for (int a = 0; a < k->actions; a++) sum += dq[a];
    for (int a = 0; a < k->actions; a++) d_parts[a] = dq[a] - sum / (float)k->actions;
    d_parts[k->actions] = sum;
}
KERNEL(dueling_split, DuelingSplit)
