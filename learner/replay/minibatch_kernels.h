#pragma once

#include "common/compute/kernel.h"
#include "learner/replay/points.h"
#include "learner/replay/shuffle.h"

typedef struct {
    EpochSlice *slice;
    const PointCount *total;
    const int64_t *update;
    uint64_t seed;
    int minibatches;
} MinibatchSlice;

// One row. Finds this update's epoch, that epoch's permutation, and the minibatch's part of it.
HD void minibatch_slice_row(const MinibatchSlice *k, int row) {
    (void)row;
    int64_t epoch = *k->update / k->minibatches, index = *k->update % k->minibatches;
    int64_t steps = k->total->steps;
    EpochSlice *slice = k->slice;
    slice->shuffle = shuffle_of(rng_bits(k->seed, RNG_SAMPLE, 0, (uint64_t)epoch), (uint32_t)steps);
    slice->first = (int32_t)(steps * index / k->minibatches);
    slice->count = (int32_t)(steps * (index + 1) / k->minibatches) - slice->first;
    slice->weight = 1.0f / (float)MAX(slice->count, 1);
}
KERNEL(minibatch_slice, MinibatchSlice)

typedef struct {
    int32_t *point; // [B]
    float *weight;  // [B]
    ObsRef *refs;   // [B]
    const EpochSlice *slice;
    const int32_t *steps;
    const ObsRef *all_refs;
} MinibatchPick;

// point[b] = permutation[first + b], an index into `steps`, which minibatch_find then looks up.
HD void minibatch_pick_row(const MinibatchPick *k, int b) {
    const EpochSlice *slice = k->slice;
    bool valid = b < slice->count;
    k->point[b] = valid ? (int32_t)shuffle_at(&slice->shuffle, (uint32_t)(slice->first + b)) : 0;
    k->weight[b] = valid ? slice->weight : 0.0f;
}
KERNEL(minibatch_pick, MinibatchPick)

// A kernel apart from the shuffle, so that a CPU overlaps the cache misses of many rows.
HD void minibatch_find_row(const MinibatchPick *k, int b) {
    int point = b < k->slice->count ? k->steps[k->point[b]] : 0;
    k->point[b] = point;
    k->refs[b] = k->all_refs[point];
}
KERNEL(minibatch_find, MinibatchPick)

typedef struct {
    int32_t *out;       // [items, rows]
    const ObsRef *refs; // [rows]
    Ring ring;
    int rows, offset;
} MinibatchGather;

// The action taken at an observation is stored in the next record (record.h).
HD void minibatch_actions_cell(const MinibatchGather *k, int part, int b) {
    const uint8_t *next = ring_record(&k->ring, k->refs[b].stream, k->refs[b].slot + 1);
    k->out[(int64_t)part * k->rows + b] = ((const int32_t *)(next + k->offset))[part];
}
GRID_KERNEL(minibatch_actions, MinibatchGather)

HD void minibatch_masks_cell(const MinibatchGather *k, int choice, int b) {
    const uint8_t *record = ring_record(&k->ring, k->refs[b].stream, k->refs[b].slot);
    k->out[(int64_t)choice * k->rows + b] = !record[k->offset + choice];
}
GRID_KERNEL(minibatch_masks, MinibatchGather)

typedef struct {
    float *to;         // [points]
    const float *from; // [rows]
    ChunkPoints points;
} MinibatchResults;

HD void minibatch_results_row(const MinibatchResults *k, int b) {
    int point = chunk_point(&k->points, b);
    if (point >= 0) k->to[point] = k->from[b];
}
KERNEL(minibatch_results, MinibatchResults)
