// A cell is number a of sample b. Samples are the columns, so that they fill a CPU's vector lanes.
#pragma once

#include "common/base/rng.h"
#include "common/compute/kernel.h"
#include "common/policy/gaussian.h"

typedef struct {
    float *offset, *action, *log_terms; // [B, A]
    const float *output;                // [B, 2, A]
    const int64_t *update;
    uint64_t seed;
    RngPurpose purpose;
    int actions;
} SquashedDraw;

HD void squashed_draw_cell(const SquashedDraw *k, int a, int b) {
    int64_t first = (int64_t)b * k->actions, i = first + a;
    float normal = rng_normal(rng_bits(k->seed, k->purpose, (uint64_t)i, (uint64_t)*k->update));
    float log_deviation = squashed_log_deviation(k->output[first + i + k->actions]);
    float offset = fmath_exp(log_deviation) * normal, draw = k->output[first + i] + offset;
    k->offset[i] = offset;
    k->action[i] = fmath_tanh(draw);
    k->log_terms[i] = gaussian_log_density(normal) - log_deviation - squashed_log_slope(draw);
}
GRID_KERNEL(squashed_draw, SquashedDraw)

typedef struct {
    float *log_prob;        // [B]
    const float *log_terms; // [B, A]
    int actions;
} SquashedTotal;

HD void squashed_total_row(const SquashedTotal *k, int b) {
    float sum = 0.0f;
    for (int a = 0; a < k->actions; a++) sum += k->log_terms[(int64_t)b * k->actions + a];
    k->log_prob[b] = sum;
}
KERNEL(squashed_total, SquashedTotal)

typedef struct {
    float *d_output;                         // [B, 2, A]
    const float *output;                     // [B, 2, A]
    const float *offset, *action, *d_action; // [B, A]
    const float *d_log_prob;                 // [B]
    int actions;
} SquashedSlope;

// The log density rises by 2 * action with the draw, and falls by 1 with the log deviation.
HD void squashed_slope_cell(const SquashedSlope *k, int a, int b) {
    int64_t first = (int64_t)b * k->actions, i = first + a;
    float action = k->action[i], d_log_prob = k->d_log_prob[b];
    float d_draw =
        fmaf(2.0f * action, d_log_prob, activate_backward(ACTIVATION_TANH, action, k->d_action[i]));
    float wanted = k->output[first + i + k->actions];
    float d_log_deviation = fmaf(d_draw, k->offset[i], -d_log_prob);
    k->d_output[first + i] = d_draw;
    k->d_output[first + i + k->actions] =
        squashed_log_deviation(wanted) == wanted ? d_log_deviation : 0.0f;
}
GRID_KERNEL(squashed_slope, SquashedSlope)
