#pragma once

#include "common/base/fmath.h"
#include "common/compute/kernel.h"
#include "learner/parts/row_weights.h"

typedef struct {
    float *value;          // [B]
    const float *log_prob; // [B]
    const float *log_alpha;
} SacSoftValue;

// value -= alpha * log_prob
HD void sac_soft_value_row(const SacSoftValue *k, int b) {
    k->value[b] = fmaf(-fmath_exp(*k->log_alpha), k->log_prob[b], k->value[b]);
}
KERNEL(sac_soft_value, SacSoftValue)

enum { SAC_ACTOR_LOSS, SAC_ENTROPY, SAC_TEMPERATURE, SAC_METRICS };

typedef struct {
    float *d_log_prob;              // [B]
    float *metrics;                 // [B, SAC_METRICS]
    const float *q_loss, *log_prob; // [B]  q_loss is each row's term of the mean of -Q
    const float *log_alpha;
    RowWeights row_weights;
} SacActorLoss;

// Adds alpha * log_prob to the actor's loss.
HD void sac_actor_loss_row(const SacActorLoss *k, int b) {
    float weight = row_weight(&k->row_weights, b),
          weighted_alpha = weight * fmath_exp(*k->log_alpha);
    float *metrics = k->metrics + (int64_t)b * SAC_METRICS;
    k->d_log_prob[b] = weighted_alpha;
    metrics[SAC_ACTOR_LOSS] = fmaf(weighted_alpha, k->log_prob[b], k->q_loss[b]);
    metrics[SAC_ENTROPY] = -weight * k->log_prob[b];
    metrics[SAC_TEMPERATURE] = weighted_alpha;
}
KERNEL(sac_actor_loss, SacActorLoss)

typedef struct {
    float *gradient;
    const float *entropy, *valid_count;
    float target_entropy;
} SacTemperatureGradient;

// d loss / d log(alpha) = entropy - target entropy, or 0 for a batch that is all padding. One row.
HD void sac_temperature_gradient_row(const SacTemperatureGradient *k, int row) {
    k->gradient[row] = *k->valid_count > 0.0f ? *k->entropy - k->target_entropy : 0.0f;
}
KERNEL(sac_temperature_gradient, SacTemperatureGradient)
