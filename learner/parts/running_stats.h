// Running means and standard deviations that normalize observations and rewards, as Gymnasium's
// NormalizeObservation and NormalizeReward do. They are updated once a round, and every round has
// the same weight in them. The observations' are among the policy's weights, so actors get them.
#pragma once

#include "learner/algo/algorithm.h"
#include "learner/parts/sums.h"
#include "learner/replay/rollout.h"

typedef struct {
    bool observations, rewards; // which to normalize
    bool raw_images;            // images of bytes keep a mean of 0 and a scale of 1
    double reward_scale;
    // For off-policy algorithms: rewards are normalized as each batch is sampled and not clipped,
    // and an image of bytes has one mean and std for each channel.
    bool from_replay;
    float return_limit; // with from_replay, the most that the largest return becomes; 0 for 10
} RunningStatsConfig;

// Every array is in device memory. Keep it at one address: the state list points into it.
typedef struct RunningStats {
    Device *device;
    const Rollout *rollout;
    RunningStatsConfig config;
    PolicyLayout layout;
    int size;                        // of an observation, with any state at its end
    int state_size;                  // of the global state that only a critic reads, or 0
    int64_t state_mean, state_scale; // where its statistics are, among the critic's weights
    uint64_t state_rounds;           // that they stand for
    uint64_t observed_rounds;        // that the observations' statistics stand for
    uint64_t inherited_rounds;       // that the returns' statistics stood for at the run's start
    Sums *observation_sums;          // [parts, size]
    Sums *line_sums;                 // [height, channels] of an image, with from_replay
    Sums *return_sums;               // [streams]
    float *running_returns;          // [streams]  discounted from the episode's start
    float *return_statistics;        // their mean, and 1 / their std
    float *peak_returns;  // [streams]  the largest absolute return so far, with from_replay
    float *reward_factor; // multiplies sampled rewards, with from_replay
} RunningStats;

// Each function below does nothing for what the config does not normalize. `weights` are the
// policy's.
void running_stats_init(RunningStats *stats, const AlgoContext *context, const Rollout *rollout,
                        RunningStatsConfig config);

// For a critic that reads the global state: its model gets the tensors of a second normalizer,
// which must be found after running_stats_init. `weights` below are then that whole model's.
void running_stats_add_state_tensors(Tensors *tensors, int state_size);
void running_stats_find_state(RunningStats *stats, const AlgoContext *context,
                              const Tensors *tensors);

// After a warm start, the loaded normalizer counts as 100 rounds of data.
void running_stats_warm_start(RunningStats *stats);

// Adds the rollout's observations. It gathers them `chunk` at a time into scratch[chunk, size].
void running_stats_add_observations(RunningStats *stats, float *weights, float *scratch, int chunk);

// Adds the rollout's discounted returns.
void running_stats_add_returns(const RunningStats *stats, float gamma, int64_t round);

// In place: obs[rows, size] = clamp((obs - mean) / std, -10, 10).
void normalize_observations(const RunningStats *stats, const float *weights, float *obs, int rows);

// In place, on the rollout: reward = reward_scale * clamp(reward / std of returns, -10, 10).
// reward_scale applies with or without normalization.
void normalize_rollout_rewards(const RunningStats *stats);

// In place, on rewards[count] from the replay.
void normalize_sampled_rewards(const RunningStats *stats, float *rewards, int count);
