// What the losses of PPO and IMPALA share. Each is the mean over a minibatch of
//
//     policy loss + value_weight * (value - target)^2 - entropy_weight * entropy
#pragma once

#include "common/base/fmath.h"
#include "learner/algo/sums.h"

enum { LOSS_POLICY, LOSS_VALUE, LOSS_ENTROPY, LOSS_KL, LOSS_CLIPPED, LOSS_FIGURES };

typedef struct {
    float *d_log_prob, *d_entropy, *d_value;        // [B]  gradients of the mean loss
    float *figures;                                 // [B, LOSS_FIGURES]  shares of the means
    const float *log_prob, *entropy, *value;        // [B]  by the present weights
    const float *share;                             // [B]
    const int32_t *point;                           // [B]
    const float *old_log_prob, *advantage, *target; // [points]
    const AdvantageSummary *summary;
    float value_weight, entropy_weight;
} PolicyLoss;

// Of an action's probability now to that under the policy that took it. Bounded to stay finite.
HD float log_ratio_of(float log_prob, float old_log_prob) {
    return fmath_clamp(log_prob - old_log_prob, -20.0f, 20.0f);
}

typedef struct {
    float log_ratio, ratio, advantage;
} Sample;

HD Sample loss_sample(const PolicyLoss *k, int b) {
    float log_ratio = log_ratio_of(k->log_prob[b], k->old_log_prob[k->point[b]]);
    Sample sample = {log_ratio, fmath_exp(log_ratio),
                     (k->advantage[k->point[b]] - k->summary->mean) * k->summary->scale};
    return sample;
}

// One sample's policy loss.
typedef struct {
    float loss, slope; // the slope is by the log probability
    bool clipped;
} Surrogate;

HD void loss_finish(const PolicyLoss *k, int b, Sample sample, Surrogate policy) {
    float share = k->share[b], entropy = k->entropy[b];
    float error = k->value[b] - k->target[k->point[b]];
    k->d_log_prob[b] = share * policy.slope;
    k->d_entropy[b] = share * -k->entropy_weight;
    k->d_value[b] = share * k->value_weight * 2.0f * error;

    float *figures = k->figures + (int64_t)b * LOSS_FIGURES;
    figures[LOSS_POLICY] = share * policy.loss;
    figures[LOSS_VALUE] = share * error * error;
    figures[LOSS_ENTROPY] = share * entropy;
    figures[LOSS_KL] = share * (sample.ratio - 1.0f - sample.log_ratio); // Schulman's estimator
    figures[LOSS_CLIPPED] = policy.clipped ? share : 0.0f;
}
