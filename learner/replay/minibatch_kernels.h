#pragma once

#include "common/compute/kernel.h"
#include "learner/replay/points.h"
#include "learner/replay/shuffle.h"

typedef struct {
    Deal *deal;
    const PointCount *total;
    const int64_t *update;
    uint64_t seed;
    int minibatches;
} MinibatchDeal;

// One row.
HD void minibatch_deal_row(const MinibatchDeal *k, int row) {
    (void)row;
    int64_t epoch = *k->update / k->minibatches, index = *k->update % k->minibatches;
    int64_t steps = k->total->steps;
    Deal *deal = k->deal;
    deal->shuffle = shuffle_of(rng_bits(k->seed, RNG_SAMPLE, 0, (uint64_t)epoch), (uint32_t)steps);
    deal->first = (int32_t)(steps * index / k->minibatches);
    deal->count = (int32_t)(steps * (index + 1) / k->minibatches) - deal->first;
    deal->share = 1.0f / (float)MAX(deal->count, 1);
}
KERNEL(minibatch_deal, MinibatchDeal)

typedef struct {
    int32_t *point;  // [B]
    float *share;    // [B]
    Moment *moments; // [B]
    const Deal *deal;
    const int32_t *steps;
    const Moment *all_moments;
} MinibatchPick;

// Leaves in `point` the place of each row among the steps, for minibatch_find.
HD void minibatch_pick_row(const MinibatchPick *k, int b) {
    const Deal *deal = k->deal;
    bool valid = b < deal->count;
    k->point[b] = valid ? (int32_t)shuffle_at(&deal->shuffle, (uint32_t)(deal->first + b)) : 0;
    k->share[b] = valid ? deal->share : 0.0f;
}
KERNEL(minibatch_pick, MinibatchPick)

// Apart from the shuffle, so that a CPU waits for many rows' memory at once.
HD void minibatch_find_row(const MinibatchPick *k, int b) {
    int point = b < k->deal->count ? k->steps[k->point[b]] : 0;
    k->point[b] = point;
    k->moments[b] = k->all_moments[point];
}
KERNEL(minibatch_find, MinibatchPick)

typedef struct {
    int32_t *out;          // [items, rows]
    const Moment *moments; // [rows]
    Ring ring;
    int rows, offset;
} MinibatchRecall;

HD void minibatch_actions_cell(const MinibatchRecall *k, int part, int b) {
    const uint8_t *next = ring_record(&k->ring, k->moments[b].stream, k->moments[b].slot + 1);
    k->out[(int64_t)part * k->rows + b] = ((const int32_t *)(next + k->offset))[part];
}
GRID_KERNEL(minibatch_actions, MinibatchRecall)

HD void minibatch_masks_cell(const MinibatchRecall *k, int choice, int b) {
    const uint8_t *record = ring_record(&k->ring, k->moments[b].stream, k->moments[b].slot);
    k->out[(int64_t)choice * k->rows + b] = !record[k->offset + choice];
}
GRID_KERNEL(minibatch_masks, MinibatchRecall)
