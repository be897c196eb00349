// algo.target_kl, by the rule of Stable-Baselines3: the first minibatch whose KL divergence is over
// 1.5 times the target takes no step, and nor does the rest of the round.
//
// The divergence is from the policy that began the round. With run.lag above 0 an older one acted,
// and the distance from that is often past the limit before the first step.
//
// The device decides, so that the host need not wait for it. So the remaining updates still run,
// and the optimizer ignores them.
#pragma once

#include "learner/parts/advantages.h"

// Every array is in device memory. None outlasts a round, so a checkpoint needs none.
typedef struct {
    const Advantages *advantages;
    float max_kl;
    float *first_log_prob; // [points]  as the round began
    float *terms, *kl;     // [B], and their sum
    bool *stopped;
    float *skipped; // the same as 0 or 1, for the metrics
} EarlyStop;

// The advantages must evaluate log_prob. It has their agent's optimizer heed `stopped`.
void early_stop_init(EarlyStop *stop, const Advantages *advantages, double target_kl, Arena *arena);

// After the round's first advantages_evaluate_rollout.
void early_stop_begin_round(const EarlyStop *stop);

// Before an update's step, with the minibatch's log_prob[B] under the current weights.
void early_stop_check(const EarlyStop *stop, const float *log_prob);
