// A batch of B n-step transitions, sampled from the replay buffer. Its shape is fixed: a row for
// which no transition was found is padding, with valid = 0.
//
// batch_sample picks a record for each row, transition.h follows it for n steps to find the reward,
// the discount and next_obs, and the gather kernels stack the frames into floats.
#pragma once

#include "learner/replay/replay.h"
#include "learner/replay/shift.h"
#include "learner/replay/transition.h"

typedef struct {
    int size;   // B
    int n_step; // the most steps that a transition spans; at most the replay's lookahead
    float gamma, reward_scale;
    uint64_t seed;
    int max_shift; // batch_sample moves each image by up to this many pixels along each axis
    bool centered; // as in PolicySpec
} BatchConfig;

// Every array is in device memory.
typedef struct {
    const Replay *replay;
    BatchConfig config;
    ObsRef *refs;       // [2, B]  where each transition starts, then where each ends
    Shift *shifts;      // [2, B]  or NULL if images are taken as they are stored
    float *obs;         // [2, B, observation]  likewise, so that one pass can take both
    float *next_obs;    // [B, observation]     the second half of `obs`
    int32_t *action;    // [B, actions.count]   the bits of floats, if continuous
    float *reward;      // [B]  discounted and summed up to next_obs
    float *discount;    // [B]  gamma^steps to next_obs; zero only after termination
    uint8_t *next_mask; // [B, choices], or NULL if actions are not masked
    float *valid;       // [B]  1 or 0
    float *valid_count;
} Batch;

// The arena owns its memory; ask arena_ok before using it.
void batch_init(Batch *batch, const Replay *replay, Arena *arena, BatchConfig config);

// Makes obs[count, observation] of refs[count], in the layout of observation.h.
void batch_gather_observations(const Replay *replay, float *obs, const ObsRef *refs, int count);

// Samples uniformly. Row b is a function of the replay, the seed, *update (in device memory) and b.
void batch_sample(const Batch *batch, const int64_t *update);

// Row b starts at the records[b]-th record held, counting stream by stream, or at none if that is
// -1.
void batch_from_records(const Batch *batch, const int64_t *records);

TransitionRule batch_rule(const Batch *batch);
