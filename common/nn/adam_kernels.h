#pragma once

#include "common/compute/kernel.h"
#include "common/nn/adam.h"

typedef struct {
    AdamScalars *scalars;
    AdamConfig config;
} AdamAdvance;

// One row: counts the step, and works out all that the weights have in common.
HD void adam_advance_row(const AdamAdvance *k, int row) {
    AdamScalars *s = &k->scalars[row];
    s->mean_correction = 1 - k->config.beta1 * (1 - s->mean_correction);
    s->variance_correction = 1 - k->config.beta2 * (1 - s->variance_correction);
    s->step_size = (float)(s->rate / s->mean_correction);
    s->deviation_scale = (float)(1 / sqrt(s->variance_correction));

    s->gradient_norm = sqrtf(s->squared_norm);
    float shrink = (float)k->config.max_norm / (s->gradient_norm + 1e-6f);
    s->gradient_scale = k->config.max_norm > 0 && shrink < 1.0f ? shrink : 1.0f;
}
KERNEL(adam_advance, AdamAdvance)

typedef struct {
    float *weights, *mean, *variance, *peak, *target;
    const float *gradients;
    const AdamScalars *scalars;
    float mean_rate, variance_rate; // 1 - beta
    float epsilon, tau;
} AdamUpdate;

// The moments of a unit that has stopped learning decay into subnormal numbers, on which a CPU is
// many times slower. So values far below any useful epsilon become zero. A NaN passes through.
HD float adam_flush(float x, float tiny) { return fabsf(x) < tiny ? 0.0f : x; }

HD void adam_move(const AdamUpdate *k, int i, bool amsgrad, bool track) {
    const float tiny = 0x1p-52f; // its square times variance_rate is still a normal number
    float gradient = adam_flush(k->gradients[i] * k->scalars->gradient_scale, tiny);
    float mean = fmaf(k->mean_rate, gradient - k->mean[i], k->mean[i]);
    float surprise = fmaf(gradient, gradient, -k->variance[i]);
    float variance = fmaf(k->variance_rate, surprise, k->variance[i]);
    float peak = amsgrad ? MAX(k->peak[i], variance) : variance;
    float deviation = fmaf(sqrtf(peak), k->scalars->deviation_scale, k->epsilon);
    float weight = fmaf(-k->scalars->step_size, mean / deviation, k->weights[i]);
    k->weights[i] = weight;
    k->mean[i] = adam_flush(mean, tiny);
    k->variance[i] = adam_flush(variance, tiny * tiny);
    if (amsgrad) k->peak[i] = peak;
    if (track) k->target[i] = fmaf(k->tau, weight - k->target[i], k->target[i]);
}

#define ADAM_KERNEL(name, amsgrad, track)                                               \
    HD void name##_row(const AdamUpdate *k, int i) { adam_move(k, i, amsgrad, track); } \
    KERNEL(name, AdamUpdate)

ADAM_KERNEL(adam_update, false, false)
ADAM_KERNEL(adam_update_and_track, false, true)
ADAM_KERNEL(amsgrad_update, true, false)
ADAM_KERNEL(amsgrad_update_and_track, true, true)
