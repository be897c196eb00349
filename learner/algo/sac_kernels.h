#pragma once

#include "common/base/fmath.h"
#include "common/compute/kernel.h"
#include "learner/algo/shares.h"

typedef struct {
    float *value;          // [B]
    const float *log_prob; // [B]
    const float *log_temperature;
} SacSoften;

HD void sac_soften_row(const SacSoften *k, int b) {
    k->value[b] = fmaf(-fmath_exp(*k->log_temperature), k->log_prob[b], k->value[b]);
}
KERNEL(sac_soften, SacSoften)

enum { SAC_ACTOR_LOSS, SAC_ENTROPY, SAC_TEMPERATURE, SAC_FIGURES };

typedef struct {
    float *d_log_prob;              // [B]
    float *figures;                 // [B, SAC_FIGURES]  each row's share of the means
    const float *q_loss, *log_prob; // [B]  the first is the row's share of minus the mean Q
    const float *log_temperature;
    Shares shares;
} SacActorLoss;

HD void sac_actor_loss_row(const SacActorLoss *k, int b) {
    float share = share_of(&k->shares, b), weight = share * fmath_exp(*k->log_temperature);
    float *figures = k->figures + (int64_t)b * SAC_FIGURES;
    k->d_log_prob[b] = weight;
    figures[SAC_ACTOR_LOSS] = fmaf(weight, k->log_prob[b], k->q_loss[b]);
    figures[SAC_ENTROPY] = -share * k->log_prob[b];
    figures[SAC_TEMPERATURE] = weight;
}
KERNEL(sac_actor_loss, SacActorLoss)

typedef struct {
    float *gradient;
    const float *entropy, *valid_count;
    float target_entropy;
} SacTemperatureSlope;

// One row. A batch without a valid row says nothing about the entropy.
HD void sac_temperature_slope_row(const SacTemperatureSlope *k, int row) {
    k->gradient[row] = *k->valid_count > 0.0f ? *k->entropy - k->target_entropy : 0.0f;
}
KERNEL(sac_temperature_slope, SacTemperatureSlope)
