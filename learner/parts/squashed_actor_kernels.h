// A cell is dimension a of sample b. Samples are the columns, so that a CPU vectorizes over them.
// In `output` and `d_output`, a sample's A means come before its A log stds.
#pragma once

#include "common/base/rng.h"
#include "common/compute/kernel.h"
#include "common/policy/gaussian.h"

typedef struct {
    float *scaled_noise, *action, *log_terms; // [B, A]
    const float *output;                      // [B, 2, A]
    const int64_t *update;
    uint64_t seed;
    RngPurpose purpose;
    int actions;
    int smooth; // HEAD_SMOOTH_SQUASHED
} SquashedSample;

// u = mean + std * noise;  log pi = log N(u; mean, std) - log(1 - tanh(u)^2)
HD void squashed_sample_cell(const SquashedSample *k, int a, int b) {
    int64_t first = (int64_t)b * k->actions, i = first + a;
    int64_t mean_at = first + i, log_std_at = mean_at + k->actions;
    float noise = rng_normal(rng_bits(k->seed, k->purpose, (uint64_t)i, (uint64_t)*k->update));
    float raw = k->output[log_std_at];
    float log_std = k->smooth ? smooth_log_std(raw) : squashed_log_std(raw);
    float scaled_noise = fmath_exp(log_std) * noise, u = k->output[mean_at] + scaled_noise;
    k->scaled_noise[i] = scaled_noise;
    k->action[i] = fmath_tanh(u);
    k->log_terms[i] = gaussian_log_density(noise) - log_std - squashed_log_jacobian(u);
}
GRID_KERNEL(squashed_sample, SquashedSample)

typedef struct {
    float *log_prob;        // [B]
    const float *log_terms; // [B, A]
    int actions;
} SquashedLogProb;

HD void squashed_log_prob_row(const SquashedLogProb *k, int b) {
    float sum = 0.0f;
    for (int a = 0; a < k->actions; a++) sum += k->log_terms[(int64_t)b * k->actions + a];
    k->log_prob[b] = sum;
}
KERNEL(squashed_log_prob, SquashedLogProb)

typedef struct {
    float *d_output;                               // [B, 2, A]
    const float *output;                           // [B, 2, A]
    const float *scaled_noise, *action, *d_action; // [B, A]
    const float *d_log_prob;                       // [B]
    int actions, smooth;
} SquashedBackward;

// With the noise fixed, log pi = constant - log_std - log(1 - tanh(u)^2). So
//
//     d_mean    = d_u = d_action * (1 - action^2) + d_log_prob * 2 * action
//     d_log_std = d_u * std * noise - d_log_prob,  which then goes back through its bounds
HD void squashed_backward_cell(const SquashedBackward *k, int a, int b) {
    int64_t first = (int64_t)b * k->actions, i = first + a;
    int64_t mean_at = first + i, log_std_at = mean_at + k->actions;
    float action = k->action[i], d_log_prob = k->d_log_prob[b];
    float d_u =
        fmaf(2.0f * action, d_log_prob, activate_backward(ACTIVATION_TANH, action, k->d_action[i]));
    float raw_log_std = k->output[log_std_at];
    float d_log_std = fmaf(d_u, k->scaled_noise[i], -d_log_prob);
    k->d_output[mean_at] = d_u;
    float through_clamp = squashed_log_std(raw_log_std) == raw_log_std ? d_log_std : 0.0f;
    k->d_output[log_std_at] =
        k->smooth ? d_log_std * smooth_log_std_derivative(raw_log_std) : through_clamp;
}
GRID_KERNEL(squashed_backward, SquashedBackward)
