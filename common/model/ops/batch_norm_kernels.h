// A column is one unit of one MLP of an ensemble. Sums over the batch take two steps: a cell adds
// the few rows of one PART, and Device.sum_rows adds the parts. So a CPU reads each array once.
#pragma once

#include "common/compute/kernel.h"
#include "common/model/ops/batch_norm.h"

#define BATCH_NORM_MOMENTUM 0.01f

enum { BATCH_NORM_PART_ROWS = 8 }; // the number is part of every result

typedef struct {
    int rows;
    int64_t columns;
    const float *x;           // [rows, columns]
    const float *gain, *bias; // [columns]
    float *mean, *scale;      // [columns]  that this pass normalizes with
    float *parts;             // [parts, 2, columns]
    float *sums;              // [2, columns]  of those
    const float *valid, *valid_count;
} BatchNorm;

// Forward -----------------------------------------------------------------------------------------

// Sums the differences from row 0 and their squares. Those of x itself would cancel in the
// variance of a column whose mean is large.
HD void batch_norm_moments_cell(const BatchNorm *k, int part, int i) {
    float sum = 0.0f, squares = 0.0f;
    UNROLLED for (int r = 0; r < BATCH_NORM_PART_ROWS; r++) {
        int wanted = part * BATCH_NORM_PART_ROWS + r, row = wanted < k->rows ? wanted : 0;
        float difference = k->valid[row] * (k->x[row * k->columns + i] - k->x[i]);
        sum += difference;
        squares = fmaf(difference, difference, squares);
    }
    k->parts[part * k->columns * 2 + i] = sum;
    k->parts[part * k->columns * 2 + k->columns + i] = squares;
}
GRID_KERNEL(batch_norm_moments, BatchNorm)

HD float batch_norm_variance(const BatchNorm *k, int i) {
    float count = MAX(*k->valid_count, 1.0f), shift = k->sums[i] / count;
    float variance = fmaf(-shift, shift, k->sums[k->columns + i] / count);
    return variance < 0.0f ? 0.0f : variance;
}

HD void batch_norm_of_batch_row(const BatchNorm *k, int i) {
    k->mean[i] = k->x[i] + k->sums[i] / MAX(*k->valid_count, 1.0f);
    k->scale[i] = batch_norm_scale(batch_norm_variance(k, i));
}
KERNEL(batch_norm_of_batch, BatchNorm)

typedef struct {
    BatchNorm norm;
    float *mean, *variance; // [columns]
} BatchNormFollow;

// The running variance is the unbiased one, which fewer than two rows do not have.
HD void batch_norm_follow_row(const BatchNormFollow *k, int i) {
    float count = *k->norm.valid_count, rate = count > 1.0f ? BATCH_NORM_MOMENTUM : 0.0f;
    float unbiased = batch_norm_variance(&k->norm, i) * count / MAX(count - 1.0f, 1.0f);
    k->mean[i] = fmaf(rate, k->norm.mean[i] - k->mean[i], k->mean[i]);
    k->variance[i] = fmaf(rate, unbiased - k->variance[i], k->variance[i]);
}
KERNEL(batch_norm_follow, BatchNormFollow)

typedef struct {
    float *mean, *scale;
    const float *running_mean, *running_variance;
} BatchNormOfRunning;

HD void batch_norm_of_running_row(const BatchNormOfRunning *k, int i) {
    k->mean[i] = k->running_mean[i];
    k->scale[i] = batch_norm_scale(k->running_variance[i]);
}
KERNEL(batch_norm_of_running, BatchNormOfRunning)

HD float batch_norm_xhat(const BatchNorm *k, int row, int i) {
    return (k->x[row * k->columns + i] - k->mean[i]) * k->scale[i];
}

typedef struct {
    BatchNorm norm;
    float *y;
} BatchNormOutput;

HD void batch_norm_output(const BatchNormOutput *k, int row, int i, Activation activation) {
    const BatchNorm *norm = &k->norm;
    float affine = fmaf(batch_norm_xhat(norm, row, i), norm->gain[i], norm->bias[i]);
    k->y[row * norm->columns + i] = activate(activation, affine);
}

// Unless the activation is a constant, a CPU computes a tanh for every number.
#define BATCH_NORM_OUTPUT_KERNEL(name, activation)                  \
    HD void name##_cell(const BatchNormOutput *k, int row, int i) { \
        batch_norm_output(k, row, i, activation);                   \
    }                                                               \
    GRID_KERNEL(name, BatchNormOutput)

BATCH_NORM_OUTPUT_KERNEL(batch_norm_linear, ACTIVATION_NONE)
BATCH_NORM_OUTPUT_KERNEL(batch_norm_relu, ACTIVATION_RELU)
BATCH_NORM_OUTPUT_KERNEL(batch_norm_tanh, ACTIVATION_TANH)

// Backward ----------------------------------------------------------------------------------------

typedef struct {
    BatchNorm norm;
    const float *dy;
    float *dx, *d_gain, *d_bias;
} BatchNormBackward;

// Sums dy, and dy * xhat.
HD void batch_norm_terms_cell(const BatchNormBackward *k, int part, int i) {
    const BatchNorm *norm = &k->norm;
    float sum = 0.0f, products = 0.0f;
    UNROLLED for (int r = 0; r < BATCH_NORM_PART_ROWS; r++) {
        int wanted = part * BATCH_NORM_PART_ROWS + r, row = wanted < norm->rows ? wanted : 0;
        float dy = (float)(wanted < norm->rows) * k->dy[row * norm->columns + i];
        sum += dy;
        products = fmaf(dy, batch_norm_xhat(norm, row, i), products);
    }
    norm->parts[part * norm->columns * 2 + i] = sum;
    norm->parts[part * norm->columns * 2 + norm->columns + i] = products;
}
GRID_KERNEL(batch_norm_terms, BatchNormBackward)

HD void batch_norm_weight_gradients_row(const BatchNormBackward *k, int i) {
    k->d_bias[i] = k->norm.sums[i];
    k->d_gain[i] = k->norm.sums[k->norm.columns + i];
}
KERNEL(batch_norm_weight_gradients, BatchNormBackward)

// Shifting or stretching a whole column changes nothing, so those two parts of the gradient go. A
// row that the statistics left out has no share in them.
HD void batch_norm_batch_gradient_cell(const BatchNormBackward *k, int row, int i) {
    const BatchNorm *norm = &k->norm;
    int64_t at = row * norm->columns + i;
    float share = norm->valid[row] / MAX(*norm->valid_count, 1.0f);
    float common =
        fmaf(batch_norm_xhat(norm, row, i), norm->sums[norm->columns + i], norm->sums[i]);
    k->dx[at] = norm->gain[i] * norm->scale[i] * fmaf(-share, common, k->dy[at]);
}
GRID_KERNEL(batch_norm_batch_gradient, BatchNormBackward)

HD void batch_norm_running_gradient_cell(const BatchNormBackward *k, int row, int i) {
    int64_t at = row * k->norm.columns + i;
    k->dx[at] = k->norm.gain[i] * k->norm.scale[i] * k->dy[at];
}
GRID_KERNEL(batch_norm_running_gradient, BatchNormBackward)
