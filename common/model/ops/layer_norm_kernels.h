// A row of these kernels is a LINE: one ensemble member's outputs for one row of the batch.
#pragma once

#include "common/compute/kernel.h"
#include "common/compute/line_mean.h"

HD int64_t norm_start(const LayerNorm *k, int line) { return (int64_t)line * k->width; }
HD int norm_gain_start(const LayerNorm *k, int line) { return line % k->ensemble_size * k->width; }

HD float norm_xhat(const LayerNorm *k, int line, int i) {
    return (k->x[norm_start(k, line) + i] - k->statistics[line].mean) * k->statistics[line].scale;
}

HD void norm_statistics_row(const LayerNorm *k, int line) {
    const float *x = k->x + norm_start(k, line);
    float mean = norm_mean(NORM_VALUES, x, NULL, 0.0f, k->width);
    float variance = norm_mean(NORM_SQUARES, x, NULL, mean, k->width);
    k->statistics[line].mean = mean;
    k->statistics[line].scale = 1.0f / sqrtf(variance + LAYER_NORM_EPSILON);
}
KERNEL(norm_statistics, LayerNorm)

HD void norm_output(const LayerNorm *k, int line, int i, Activation activation) {
    int own = norm_gain_start(k, line) + i;
    k->y[norm_start(k, line) + i] =
        activate(activation, fmaf(norm_xhat(k, line, i), k->gain[own], k->bias[own]));
}

// With a constant activation, a CPU takes a line in vectors.
#define NORM_OUTPUT_KERNEL(name, activation)                   \
    HD void name##_cell(const LayerNorm *k, int line, int i) { \
        norm_output(k, line, i, activation);                   \
    }                                                          \
    GRID_KERNEL(name, LayerNorm)

NORM_OUTPUT_KERNEL(norm_linear, ACTIVATION_NONE)
NORM_OUTPUT_KERNEL(norm_relu, ACTIVATION_RELU)
NORM_OUTPUT_KERNEL(norm_tanh, ACTIVATION_TANH)

// With these kernels dx is bias_terms, until norm_input_gradient overwrites them.
HD void norm_terms_cell(const LayerNorm *k, int line, int i) {
    int64_t at = norm_start(k, line) + i;
    float d_affine = activate_backward(k->activation, k->y[at], k->dy[at]);
    k->bias_terms[at] = d_affine;
    k->gain_terms[at] = d_affine * norm_xhat(k, line, i);
}
GRID_KERNEL(norm_terms, LayerNorm)

HD void norm_gradient_means_row(const LayerNorm *k, int line) {
    int64_t start = norm_start(k, line);
    const float *gain = k->gain + norm_gain_start(k, line);
    NormStatistics *statistics = &k->statistics[line];
    statistics->mean_dxhat = norm_mean(NORM_PRODUCTS, k->dx + start, gain, 0.0f, k->width);
    statistics->mean_dxhat_xhat =
        norm_mean(NORM_PRODUCTS, k->gain_terms + start, gain, 0.0f, k->width);
}
KERNEL(norm_gradient_means, LayerNorm)

// Shifting or stretching a whole line changes nothing, so those two parts of the gradient go.
HD void norm_input_gradient_cell(const LayerNorm *k, int line, int i) {
    const NormStatistics *statistics = &k->statistics[line];
    float *dx = &k->dx[norm_start(k, line) + i];
    float centred = fmaf(*dx, k->gain[norm_gain_start(k, line) + i], -statistics->mean_dxhat);
    *dx = statistics->scale * fmaf(-norm_xhat(k, line, i), statistics->mean_dxhat_xhat, centred);
}
GRID_KERNEL(norm_input_gradient, LayerNorm)
