// Proportional prioritized replay (Schaul et al., 2016). Each slot of the ring has a priority,
// which is positive just when a whole transition starts there.
#pragma once

#include "learner/replay/batch.h"
#include "learner/replay/sum_tree.h"

// Every pointer is device memory.
typedef struct {
    const Batch *batch;
    float alpha;
    SumTree tree;
    int64_t stream_leaves; // the ring's slots, padded so that streams share no parent of leaves
    float *largest;        // of all priorities so far, if that is over 1
    float *beta;           // the caller's to set
    int64_t *leaf;         // [B]  of each row; they never decrease
    int64_t *record;       // [B]  the same as an index among the records held, or -1
    float *weight;         // [B]  importance-sampling weights; the largest is 1
    float *error;          // [B]  TD errors, for the caller to set before priorities_update
    float *lowest;         // of the batch's priorities
} Priorities;

// The arena owns its memory; ask arena_ok before using it. The batch must outlive it.
void priorities_init(Priorities *priorities, const Batch *batch, float alpha, Arena *arena,
                     StateList *state);

// Gives the largest priority to each transition that the latest round completed, and none to those
// that it broke. It must follow every round, outside a DeviceGraph.
void priorities_add_round(const Priorities *priorities);

// Fills the batch and the weights. Sampling is stratified: row b comes from the b-th of B equal
// parts of the total priority.
void priorities_sample(const Priorities *priorities, const int64_t *update);

// The batch's transitions get the priority (|error| + 1e-6)^alpha. Of two rows with the same
// transition, the later counts.
void priorities_update(const Priorities *priorities);
