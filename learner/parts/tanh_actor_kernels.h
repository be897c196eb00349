// A row is one dimension of one action.
#pragma once

#include "common/base/rng.h"
#include "common/compute/kernel.h"

typedef struct {
    float *mean;
    const float *output;
} TanhMean;

HD void tanh_mean_row(const TanhMean *k, int i) { k->mean[i] = fmath_tanh(k->output[i]); }
KERNEL(tanh_mean, TanhMean)

typedef struct {
    float *action;
    const float *mean, *std;
    const int64_t *update;
    uint64_t seed;
    RngPurpose purpose;
    float clip;
} TanhNoise;

HD void tanh_noise_row(const TanhNoise *k, int i) {
    float normal = rng_normal(rng_bits(k->seed, k->purpose, (uint64_t)i, (uint64_t)*k->update));
    float noise = fmath_clamp(*k->std * normal, -k->clip, k->clip);
    k->action[i] = fmath_clamp(k->mean[i] + noise, -1.0f, 1.0f);
}
KERNEL(tanh_noise, TanhNoise)

typedef struct {
    float *d_output;
    const float *output, *mean, *d_action;
    float penalty_scale; // the gradient of the penalty, over the output
} TanhBackward;

HD void tanh_backward_row(const TanhBackward *k, int i) {
    k->d_output[i] = activate_backward(ACTIVATION_TANH, k->mean[i], k->d_action[i]);
    if (k->penalty_scale != 0.0f) k->d_output[i] += k->penalty_scale * k->output[i];
}
KERNEL(tanh_backward, TanhBackward)
