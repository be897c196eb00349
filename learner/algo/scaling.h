// What brings observations, rewards and advantages to a steady size. The running statistics move
// once a round, before its updates, and every round has the same weight in them.
#pragma once

#include "learner/algo/algorithm.h"
#include "learner/algo/sums.h"
#include "learner/replay/minibatch.h"

typedef struct {
    bool observations, rewards, advantages; // which to normalize
    double reward_scale;
} ScalingConfig;

// Every array is in device memory.
typedef struct {
    Device *device;
    const Minibatch *batch;
    ScalingConfig config;
    int size;                  // of an observation
    uint64_t observed_rounds;  // that the observations' statistics stand for
    Sums *observation_sums;    // [parts, size]
    Sums *stream_sums;         // [streams, 3]
    float *running_returns;    // [streams]  discounted from the episode's start
    float *return_statistics;  // their mean, and 1 / their deviation
    AdvantageSummary *summary; // of the latest summarize_advantages
} Scaling;

// The workbench's arena owns its memory. It must not move, since it holds registered state.
void scaling_init(Scaling *scaling, const Workbench *bench, const Minibatch *batch,
                  ScalingConfig config);

// Statistics that came with a trained policy give way slowly.
void scaling_adopt(Scaling *scaling);

// Moves a normalizer's mean[size] and scale[size] towards the rollout's first `points` points. It
// gathers `chunk` of them at a time into the minibatch.
void scaling_observe(Scaling *scaling, float *mean, float *scale, int points, int chunk);

// In place. Normalized rewards are divided by the deviation of the discounted return.
void scale_rewards(const Scaling *scaling, float gamma, int64_t round);

// Sets `summary` from arrays with an item for each point.
void summarize_advantages(const Scaling *scaling, const float *advantage, const float *target,
                          const float *value);
