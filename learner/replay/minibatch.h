// An epoch shuffles the steps of a rollout and splits them evenly into minibatches. The number of
// minibatches and their shape are fixed, so rows left over are padding, with a weight of 0.
#pragma once

#include "learner/replay/rollout.h"
#include "learner/replay/shuffle.h"

typedef struct {
    int count; // minibatches in an epoch
    int rows;  // B
} EpochShape;

// The fewest minibatches that hold a round at `batch` steps each.
EpochShape epoch_shape(const Spaces *spaces, const RunShape *shape, int batch);

// Every array is in device memory. Those with B last are laid out for the rows in use.
typedef struct {
    const Rollout *rollout;
    EpochShape epoch;
    int max_rows; // that obs, action and forbidden can hold; at least B
    uint64_t seed;
    EpochSlice *slice;
    int32_t *point;     // [B]  indices into the rollout's points
    float *weight;      // [B]  in the mean loss: 1 / valid rows, or 0
    ObsRef *refs;       // [B]
    float *obs;         // [B, observation]
    int32_t *action;    // [actions.count, B]  the bits of floats, if continuous
    int32_t *forbidden; // [choices, B]  by the mask; zeros if there is none
} Minibatch;

// The arena owns its memory; ask arena_ok before using it. `size` is algo.batch.
void minibatch_init(Minibatch *batch, const Rollout *rollout, const RunShape *shape, int size,
                    Arena *arena);

// Fills every array. The rows are a function of the rollout, the seed and *update.
void minibatch_sample(const Minibatch *batch, const int64_t *update);

// These two take `rows` points in order instead: their `obs`, and their `action` and `forbidden`.
void minibatch_gather_observations(const Minibatch *batch, int first, int rows);
void minibatch_gather_actions(const Minibatch *batch, int first, int rows);
