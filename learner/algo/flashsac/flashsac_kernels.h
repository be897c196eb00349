#pragma once

#include "common/base/fmath.h"
#include "common/compute/kernel.h"
#include "learner/parts/row_weights.h"

typedef struct {
    float *valid, *valid_count; // [2, B], and its sum
    RowWeights half;
    int rows;
} JoinValid;

// s' is valid where s is.
HD void join_valid_row(const JoinValid *k, int b) {
    k->valid[b] = k->valid[k->rows + b] = k->half.valid[b];
    if (b == 0) *k->valid_count = 2.0f * *k->half.valid_count;
}
KERNEL(join_valid, JoinValid)

enum { FLASHSAC_ACTOR_LOSS, FLASHSAC_ENTROPY, FLASHSAC_TEMPERATURE, FLASHSAC_METRICS };

typedef struct {
    float *d_log_prob;              // [B]
    float *metrics;                 // [B, FLASHSAC_METRICS]
    const float *q_loss, *log_prob; // [B]  q_loss is each row's term of the mean of -Q
    const float *log_alpha;
    RowWeights row_weights;
} FlashsacActorLoss;

// Adds alpha * log_prob to the actor's loss.
HD void flashsac_actor_loss_row(const FlashsacActorLoss *k, int b) {
    float weight = row_weight(&k->row_weights, b),
          *metrics = k->metrics + (int64_t)b * FLASHSAC_METRICS;
    k->d_log_prob[b] = metrics[FLASHSAC_TEMPERATURE] = weight * fmath_exp(*k->log_alpha);
    metrics[FLASHSAC_ACTOR_LOSS] = fmaf(k->d_log_prob[b], k->log_prob[b], k->q_loss[b]);
    metrics[FLASHSAC_ENTROPY] = -weight * k->log_prob[b];
}
KERNEL(flashsac_actor_loss, FlashsacActorLoss)

typedef struct {
    float *gradient;
    const float *means; // [FLASHSAC_METRICS]
    float target_entropy;
} FlashsacTemperatureGradient;

// One row: d loss / d log(alpha) = alpha * (entropy - target entropy). The mean of alpha is 0 for a
// batch that is all padding, and then so is this.
HD void flashsac_temperature_gradient_row(const FlashsacTemperatureGradient *k, int row) {
    k->gradient[row] =
        k->means[FLASHSAC_TEMPERATURE] * (k->means[FLASHSAC_ENTROPY] - k->target_entropy);
}
KERNEL(flashsac_temperature_gradient, FlashsacTemperatureGradient)
