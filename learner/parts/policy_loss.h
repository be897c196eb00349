// What the losses of PPO and IMPALA share. Each is the mean over a minibatch of
//
//     policy loss + value_weight * (value - target)^2 - entropy_weight * entropy
#pragma once

#include "common/base/fmath.h"
#include "learner/parts/sums.h"

enum { LOSS_POLICY, LOSS_VALUE, LOSS_ENTROPY, LOSS_KL, LOSS_CLIPPED, LOSS_METRICS };

typedef struct {
    float *d_log_prob, *d_entropy, *d_value; // [B]  gradients of the mean loss
    float *metrics;                          // [B, LOSS_METRICS]  weighted, for summing over rows
    float *means;                            // [LOSS_METRICS]  those sums
    const float *weight;                     // [B]  in the mean: 1 / valid rows, or 0 for padding
    const int32_t *point;                    // [B]  each row's index in the rollout (rollout.h)
    const float *old_log_prob, *advantage, *target; // [points]
    const AdvantageSummary *summary;                // normalizes the advantages
    float value_weight, entropy_weight;
} PolicyLoss;

// log(pi(a|s) / pi_old(a|s)), bounded so that its exp stays finite.
HD float log_ratio_of(float log_prob, float old_log_prob) {
    return fmath_clamp(log_prob - old_log_prob, -20.0f, 20.0f);
}

typedef struct {
    float log_ratio, ratio, advantage;
} PolicySample;

// Row b's probability ratio, and its normalized advantage.
HD PolicySample policy_sample(const PolicyLoss *k, int b, float log_prob) {
    float log_ratio = log_ratio_of(log_prob, k->old_log_prob[k->point[b]]);
    PolicySample sample = {log_ratio, fmath_exp(log_ratio),
                           (k->advantage[k->point[b]] - k->summary->mean) * k->summary->scale};
    return sample;
}

// One row's policy loss, and its derivative by log_prob.
typedef struct {
    float loss, d_log_prob;
    bool clipped;
} Surrogate;

// Adds the value loss and the entropy bonus to it, and writes the row's gradients and metrics.
HD void add_value_and_entropy_terms(const PolicyLoss *k, int b, PolicySample sample,
                                    Surrogate policy, float value, float entropy) {
    float weight = k->weight[b], error = value - k->target[k->point[b]];
    k->d_log_prob[b] = weight * policy.d_log_prob;
    k->d_entropy[b] = weight * -k->entropy_weight;
    k->d_value[b] = weight * k->value_weight * 2.0f * error;

    float *metrics = k->metrics + (int64_t)b * LOSS_METRICS;
    metrics[LOSS_POLICY] = weight * policy.loss;
    metrics[LOSS_VALUE] = weight * error * error;
    metrics[LOSS_ENTROPY] = weight * entropy;
    metrics[LOSS_KL] = weight * (sample.ratio - 1.0f - sample.log_ratio); // Schulman's estimator
    metrics[LOSS_CLIPPED] = policy.clipped ? weight : 0.0f;
}
