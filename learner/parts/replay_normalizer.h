// Normalizes the batches of an off-policy algorithm. The replay keeps what the environment gave,
// and each batch is normalized by the newest statistics as it is sampled.
#pragma once

#include "learner/parts/running_stats.h"
#include "learner/replay/batch.h"

// Settings of the section "algo".
typedef struct {
    bool observations, rewards, raw_images;
    float return_limit; // no setting: as in RunningStatsConfig
} NormalizeConfig;

extern const Setting normalize_settings[];

// Keep it at one address, since other structs point into it.
typedef struct {
    const Batch *batch;
    float *weights; // the policy's, which hold the observations' statistics
    Rollout rollout;
    RunningStats stats;
} ReplayNormalizer;

// The caller registers `weights` as state.
void replay_normalizer_init(ReplayNormalizer *normalizer, const AlgoContext *context,
                            const Batch *batch, NormalizeConfig config, float *weights);

// Adds the latest round to the statistics. Call it in every round, warm-up included.
void replay_normalizer_add_round(ReplayNormalizer *normalizer, int64_t round);

// In place, on the obs, next_obs and reward of the batch that was just sampled.
void normalize_batch(const ReplayNormalizer *normalizer);
