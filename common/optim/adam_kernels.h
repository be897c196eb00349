#pragma once

#include "common/compute/kernel.h"
#include "common/optim/adam.h"

typedef struct {
    AdamScalars *scalars;
    AdamConfig config;
    const bool *skip; // may be NULL
} AdamAdvance;

// One row: counts the step, and works out all that the weights have in common.
HD void adam_advance_row(const AdamAdvance *k, int row) {
    AdamScalars *s = &k->scalars[row];
    s->gradient_norm = sqrtf(s->squared_norm);
    if (k->skip && *k->skip) return;

    s->mean_correction = 1 - k->config.beta1 * (1 - s->mean_correction);
    s->variance_correction = 1 - k->config.beta2 * (1 - s->variance_correction);
    s->step_size = (float)(s->rate / s->mean_correction);
    s->rms_scale = (float)(1 / sqrt(s->variance_correction));

    float shrink = (float)k->config.max_norm / (s->gradient_norm + 1e-6f);
    s->gradient_scale = k->config.max_norm > 0 && shrink < 1.0f ? shrink : 1.0f;
}
KERNEL(adam_advance, AdamAdvance)

typedef struct {
    AdamScalars *scalars;
    double *steps;
    double beta2, epsilon;
} RadamRectify;

// One row, after adam_advance. A weight moves by
//
//     step_size * mean / (sqrt(variance) * rms_scale + epsilon),
//
// and RAdam differs only in those two scalars. rho is how many gradients the variance stands for.
// While they are too few the step is plain momentum, and then it grows towards Adam's.
HD void radam_rectify_row(const RadamRectify *k, int row) {
    AdamScalars *s = &k->scalars[row];
    k->steps[row] += 1;
    double limit = 2 / (1 - k->beta2) - 1;
    double rho = limit - 2 * k->steps[row] * (1 - s->variance_correction) / s->variance_correction;
    double factor = k->epsilon; // which cancels the denominator
    s->rms_scale = 0.0f;
    if (rho > 5) {
        double squared = (rho - 4) * (rho - 2) * limit / ((limit - 4) * (limit - 2) * rho);
        factor = sqrt(squared * s->variance_correction);
        s->rms_scale = 1.0f;
    }
    s->step_size = (float)(s->rate / s->mean_correction * factor);
}
KERNEL(radam_rectify, RadamRectify)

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
    float delta = fmaf(gradient, gradient, -k->variance[i]);
    float variance = fmaf(k->variance_rate, delta, k->variance[i]);
    float peak = amsgrad ? MAX(k->peak[i], variance) : variance;
    float denominator = fmaf(sqrtf(peak), k->scalars->rms_scale, k->epsilon);
    float weight = fmaf(-k->scalars->step_size, mean / denominator, k->weights[i]);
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

typedef struct {
    AdamUpdate update;
    const bool *skip;
} AdamUpdateOrSkip;

HD void adam_update_or_skip_row(const AdamUpdateOrSkip *k, int i) {
    if (!*k->skip) adam_update_row(&k->update, i);
}
KERNEL(adam_update_or_skip, AdamUpdateOrSkip)
