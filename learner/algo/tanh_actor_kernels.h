// A row is one number of one action.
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
    const float *mean, *deviation;
    const int64_t *update;
    uint64_t seed;
    RngPurpose purpose;
    float clip;
} TanhNoise;

HD void tanh_noise_row(const TanhNoise *k, int i) {
    float normal = rng_normal(rng_bits(k->seed, k->purpose, (uint64_t)i, (uint64_t)*k->update));
    float noise = fmath_clamp(*k->deviation * normal, -k->clip, k->clip);
    k->action[i] = fmath_clamp(k->mean[i] + noise, -1.0f, 1.0f);
}
KERNEL(tanh_noise, TanhNoise)

typedef struct {
    float *d_output;
    const float *mean, *d_action;
} TanhSlope;

HD void tanh_slope_row(const TanhSlope *k, int i) {
    k->d_output[i] = activate_backward(ACTIVATION_TANH, k->mean[i], k->d_action[i]);
}
KERNEL(tanh_slope, TanhSlope)
