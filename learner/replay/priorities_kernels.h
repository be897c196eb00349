#pragma once

#include "common/base/rng.h"
#include "common/compute/kernel.h"
#include "learner/replay/sum_tree.h"
#include "learner/replay/transition.h"

// Records held by the stream that are older than the one in `slot`; negative if that is empty.
HD int64_t records_before(const Ring *ring, int stream, int64_t slot) {
    const StreamCursor *cursor = &ring->cursors[stream];
    int64_t older = ring_wrap(ring, slot - cursor->oldest);
    return slot < ring->slots && older < stream_held(cursor) ? older : -1;
}

// A round's changes -------------------------------------------------------------------------------

// A row is a stream. Columns count back from the last slot whose history the round may have taken.
typedef struct {
    SumTree tree;
    TransitionRule rule;
    const float *largest;
    int64_t stream_leaves;
} PriorityWindow;

HD int64_t window_last_slot(const PriorityWindow *k, int stream) {
    const Ring *ring = &k->rule.ring;
    const StreamCursor *cursor = &ring->cursors[stream];
    return (cursor->oldest + stream_held(cursor) + k->rule.history - 2 + ring->slots) % ring->slots;
}

// A new transition gets the largest priority so far, and a slot where none starts gets 0.
HD void priority_admit_cell(const PriorityWindow *k, int stream, int back) {
    const Ring *ring = &k->rule.ring;
    const StreamCursor *cursor = &ring->cursors[stream];
    int64_t slot = ring_wrap(ring, window_last_slot(k, stream) - back);
    int64_t older = records_before(ring, stream, slot);
    Transition transition;
    bool whole = older >= 0 && transition_from(&transition, &k->rule, stream, older);
    float *priority = tree_node(&k->tree, 0, stream * k->stream_leaves + slot);
    bool is_new = *priority == 0 || older >= stream_held(cursor) - cursor->fresh;
    *priority = !whole ? 0.0f : is_new ? MAX(*k->largest, 1.0f) : *priority;
}
GRID_KERNEL(priority_admit, PriorityWindow)

HD void priority_add_up_window_cell(const PriorityWindow *k, int stream, int back) {
    int64_t parents = k->stream_leaves / TREE_FAN;
    int64_t parent = (window_last_slot(k, stream) / TREE_FAN - back + parents) % parents;
    tree_add_up(&k->tree, 1, stream * parents + parent);
}
GRID_KERNEL(priority_add_up_window, PriorityWindow)

typedef struct {
    SumTree tree;
    int level;
} PriorityLevel;

HD void priority_add_up_level_row(const PriorityLevel *k, int node) {
    tree_add_up(&k->tree, k->level, node);
}
KERNEL(priority_add_up_level, PriorityLevel)

// An update ---------------------------------------------------------------------------------------

// The rows' leaves never decrease. So rows under one node are neighbours, and the last writes it.
typedef struct {
    SumTree tree;
    Ring ring;
    int64_t *leaf, *record;     // [B]
    float *weight;              // [B]
    const float *error, *valid; // [B]
    float *lowest, *largest;
    const float *beta;
    const int64_t *update;
    uint64_t seed;
    int64_t stream_leaves;
    int rows, level;
    float alpha;
} PriorityBatch;

// weight[b] holds the row's priority until priority_weigh replaces it.
HD void priority_draw_row(const PriorityBatch *k, int b) {
    uint64_t bits = rng_bits(k->seed, RNG_SAMPLE, (uint64_t)b, (uint64_t)*k->update);
    int64_t leaf = tree_find(&k->tree, (b + (double)(bits >> 32) * 0x1p-32) / k->rows);
    int stream = (int)(leaf / k->stream_leaves);
    int64_t older = records_before(&k->ring, stream, leaf % k->stream_leaves);
    float priority = *tree_node(&k->tree, 0, leaf);
    k->leaf[b] = leaf;
    k->record[b] = priority > 0 && older >= 0 ? k->ring.cursors[stream].held_before + older : -1;
    k->weight[b] = priority;
}
KERNEL(priority_draw, PriorityBatch)

// One row.
HD void priority_find_lowest_row(const PriorityBatch *k, int row) {
    float lowest = INFINITY;
    for (int b = 0; b < k->rows; b++) lowest = MIN(lowest, k->weight[b]);
    k->lowest[row] = lowest;
}
KERNEL(priority_find_lowest, PriorityBatch)

// The importance weight (N * P(i))^-beta / max weight, which is (lowest priority / priority)^beta.
// The maximum is over the batch, as in Dopamine, and not over the whole replay.
HD void priority_weigh_row(const PriorityBatch *k, int b) {
    float weight = fmath_exp(*k->beta * fmath_log(*k->lowest / k->weight[b]));
    k->weight[b] = k->record[b] >= 0 ? weight : 0.0f;
}
KERNEL(priority_weigh, PriorityBatch)

// (|error| + epsilon)^alpha. It is never zero, and a NaN becomes the limit, so that the sums stay
// finite.
HD float priority_of(float error, float alpha) {
    const float least = 1e-6f, most = 1e12f;
    float size = fabsf(error) < most ? fabsf(error) : most;
    return fmath_exp(alpha * fmath_log(size + least));
}

HD bool writes_node(const PriorityBatch *k, int b, int level) {
    int shift = level * TREE_BITS;
    return b + 1 == k->rows || k->leaf[b + 1] >> shift != k->leaf[b] >> shift;
}

HD void priority_set_row(const PriorityBatch *k, int b) {
    if (k->valid[b] > 0 && writes_node(k, b, 0))
        *tree_node(&k->tree, 0, k->leaf[b]) = priority_of(k->error[b], k->alpha);
}
KERNEL(priority_set, PriorityBatch)

// One row.
HD void priority_note_largest_row(const PriorityBatch *k, int row) {
    float largest = k->largest[row];
    for (int b = 0; b < k->rows; b++) largest = MAX(largest, *tree_node(&k->tree, 0, k->leaf[b]));
    k->largest[row] = largest;
}
KERNEL(priority_note_largest, PriorityBatch)

HD void priority_add_up_paths_row(const PriorityBatch *k, int b) {
    if (writes_node(k, b, k->level))
        tree_add_up(&k->tree, k->level, k->leaf[b] >> (k->level * TREE_BITS));
}
KERNEL(priority_add_up_paths, PriorityBatch)
