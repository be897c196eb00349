// A row of these kernels is a LINE: the outputs of one MLP of an ensemble for one row of the batch.
#pragma once

#include "common/compute/kernel.h"
#include "common/compute/line_mean.h"

#define RMS_NORM_EPSILON 1e-6f

typedef struct {
    int ensemble_size, width;
    const float *gain; // [E, width]
    const float *x;    // [rows, E, width]
    float *y;          // likewise
    float *scale;      // [rows, E]  1 / the root mean square
    // For the backward pass alone.
    const float *dy;
    float *dx, *gain_terms; // shaped like x; the latter sum over rows to the gain's gradient
    float *overlap;         // [rows, E]  the mean of dy * gain * xhat
} RmsNorm;

HD const float *rms_gain(const RmsNorm *k, int line) {
    return k->gain + (int64_t)(line % k->ensemble_size) * k->width;
}

HD void rms_scale_row(const RmsNorm *k, int line) {
    float squares = norm_mean(NORM_SQUARES, k->x + (int64_t)line * k->width, NULL, 0.0f, k->width);
    k->scale[line] = 1.0f / sqrtf(squares + RMS_NORM_EPSILON);
}
KERNEL(rms_scale, RmsNorm)

HD void rms_output_cell(const RmsNorm *k, int line, int i) {
    int64_t at = (int64_t)line * k->width + i;
    k->y[at] = k->x[at] * k->scale[line] * rms_gain(k, line)[i];
}
GRID_KERNEL(rms_output, RmsNorm)

HD void rms_terms_cell(const RmsNorm *k, int line, int i) {
    int64_t at = (int64_t)line * k->width + i;
    k->gain_terms[at] = k->x[at] * k->scale[line] * k->dy[at];
}
GRID_KERNEL(rms_terms, RmsNorm)

HD void rms_overlap_row(const RmsNorm *k, int line) {
    int64_t start = (int64_t)line * k->width;
    k->overlap[line] = norm_mean(NORM_PRODUCTS, k->dy + start, k->y + start, 0.0f, k->width);
}
KERNEL(rms_overlap, RmsNorm)

// Stretching a whole line changes nothing, so that part of the gradient goes.
HD void rms_input_gradient_cell(const RmsNorm *k, int line, int i) {
    int64_t at = (int64_t)line * k->width + i;
    float scale = k->scale[line], xhat = k->x[at] * scale;
    k->dx[at] = scale * fmaf(-xhat, k->overlap[line], k->dy[at] * rms_gain(k, line)[i]);
}
GRID_KERNEL(rms_input_gradient, RmsNorm)
