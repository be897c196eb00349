#pragma once

#include "common/compute/kernel.h"
#include "learner/parts/policy_loss.h"

typedef struct {
    float *terms;                   // [B]
    const float *log_prob, *weight; // [B]
    const int32_t *point;           // [B]
    const float *first_log_prob;    // [points]
} EarlyStopKl;

// Row b's share of the mean of ratio - 1 - log(ratio), which is Schulman's estimator.
HD void early_stop_kl_row(const EarlyStopKl *k, int b) {
    float log_ratio = log_ratio_of(k->log_prob[b], k->first_log_prob[k->point[b]]);
    k->terms[b] = k->weight[b] * (fmath_exp(log_ratio) - 1.0f - log_ratio);
}
KERNEL(early_stop_kl, EarlyStopKl)

typedef struct {
    bool *stopped;
    float *skipped;
    const float *kl; // NULL to begin a round
    float max_kl;
} EarlyStopDecide;

// One row.
HD void early_stop_decide_row(const EarlyStopDecide *k, int row) {
    (void)row;
    *k->stopped = k->kl && (*k->stopped || *k->kl > k->max_kl);
    *k->skipped = *k->stopped ? 1.0f : 0.0f;
}
KERNEL(early_stop_decide, EarlyStopDecide)
