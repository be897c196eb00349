// An epoch shuffles the steps of a rollout and splits them evenly into minibatches. The number of
// minibatches and their shape are fixed, so rows left over are padding, with a weight of 0.
//
// For a recurrent policy it shuffles whole sequences instead (sequences.h). A minibatch's rows are
// then [steps, sequences], and nothing but the network tells them from single steps.
#pragma once

#include "common/model/model.h"
#include "learner/replay/rollout.h"
#include "learner/replay/shuffle.h"

typedef struct {
    int count;            // minibatches in an epoch
    int rows;             // B, which is steps * sequences
    int steps, sequences; // without recurrence, each row is a sequence of one step
    int pieces;           // the sequences that one agent's round is cut into, with recurrence
} EpochShape;

// The fewest minibatches that hold a round at `batch` steps each.
EpochShape epoch_shape(const Spaces *spaces, const RunShape *shape, int batch, bool recurrent);

// Every array is in device memory. Those with B last are laid out for the rows in use.
typedef struct {
    const Rollout *rollout;
    EpochShape epoch;
    int max_rows; // that the arrays can hold; at least B
    uint64_t seed;
    EpochSlice *slice;
    int32_t *point;     // [B]  indices into the rollout's points
    float *weight;      // [B]  in the mean loss: 1 / valid rows, or 0
    ObsRef *refs;       // [B]
    float *obs;         // [B, observation]
    int32_t *action;    // [actions.count, B]  the bits of floats, if continuous
    int32_t *forbidden; // [choices, B]  by the mask; zeros if there is none

    // These are NULL unless the policy is recurrent.
    uint8_t *first;      // [B]  1 where an episode starts
    float *hidden;       // [sequences, hidden size]  the state that each starts from
    int32_t *chosen;     // [sequences]  their numbers, or -1 for padding
    float *later_hidden; // [pieces - 1, streams, hidden size]  where the later pieces start from
    float *carried[2];   // the states between the chunks of an evaluation, used in turn
} Minibatch;

// The arena owns its memory; ask arena_ok before using it. `size` is algo.batch.
void minibatch_init(Minibatch *batch, const Rollout *rollout, const RunShape *shape, int size,
                    Arena *arena);

// Fills every array. The rows are a function of the rollout, the seed and *update.
void minibatch_sample(const Minibatch *batch, const int64_t *update);

// What the network takes after that.
static inline ModelInput minibatch_input(const Minibatch *batch) {
    return (ModelInput){.x = batch->obs,
                        .rows = batch->epoch.sequences,
                        .steps = batch->epoch.steps,
                        .first = batch->first,
                        .state_in = batch->hidden};
}

// To evaluate every point of a rollout, the network takes them in chunks that fit a minibatch's
// arrays. It must take every chunk and in order, since one may go on from the state of another.
typedef struct {
    ModelInput input;
    int rows; // over all steps
    const ObsRef *refs;
    ChunkPoints points;
} RolloutChunk;

int minibatch_chunk_count(const Minibatch *batch);
RolloutChunk minibatch_gather_chunk(const Minibatch *batch, int index);           // fills `obs`
void minibatch_gather_actions(const Minibatch *batch, const RolloutChunk *chunk); // and the masks

// Copies a result for each of the chunk's rows into an array with an item for each point.
void minibatch_scatter(const Minibatch *batch, const RolloutChunk *chunk, float *to,
                       const float *from);
