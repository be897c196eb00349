// An epoch deals every step of a rollout to exactly one minibatch, in a random order. The number of
// minibatches and their shape are fixed; the steps are spread evenly, and rows left over hold
// harmless numbers and have no share in the loss.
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
    uint64_t seed;
    Deal *deal;
    int32_t *point;     // [B]
    float *share;       // [B]  of the mean: 1 / valid rows, or 0
    Moment *moments;    // [B]
    float *obs;         // [B, observation]
    int32_t *action;    // [actions.count, B]  the bits of floats, if continuous
    int32_t *forbidden; // [choices, B]  by the mask; zeros if there is none
} Minibatch;

// The arena owns its memory; ask arena_ok before using it. `max_rows` is at least epoch.rows.
void minibatch_init(Minibatch *batch, const Rollout *rollout, EpochShape epoch, uint64_t seed,
                    int max_rows, Arena *arena);

// Fills every array. The rows are a function of the rollout, the seed and *update.
void minibatch_draw(const Minibatch *batch, const int64_t *update);

// These two take `rows` points in order instead: their `obs`, and their `action` and `forbidden`.
void minibatch_observe(const Minibatch *batch, int first, int rows);
void minibatch_recall_actions(const Minibatch *batch, int first, int rows);
