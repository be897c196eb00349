#pragma once

#include "common/compute/kernel.h"
#include "common/compute/line_mean.h"

// As in a batch norm, a cell sums a few rows, and Device.sum_rows does the rest.
enum { PROJECTION_PART_ROWS = 8 };

typedef struct {
    float *weights; // [E, in, out]
    float *parts;   // [parts, E, out]
    float *squares; // [E, out]  of each unit's weights
    int ensemble, in;
    int64_t out;
} ProjectMatrix;

HD void project_squares_cell(const ProjectMatrix *k, int line, int unit) {
    const float *weights = k->weights + k->out * k->in * (line % k->ensemble);
    float sum = 0.0f;
    UNROLLED for (int r = 0; r < PROJECTION_PART_ROWS; r++) {
        int row = line / k->ensemble * PROJECTION_PART_ROWS + r;
        float weight = (float)(row < k->in) * weights[MIN(row, k->in - 1) * k->out + unit];
        sum = fmaf(weight, weight, sum);
    }
    k->parts[line * k->out + unit] = sum;
}
GRID_KERNEL(project_squares, ProjectMatrix)

HD void project_matrix_cell(const ProjectMatrix *k, int row, int unit) {
    float length = sqrtf(k->squares[row / k->in * k->out + unit]);
    k->weights[row * k->out + unit] /= MAX(1e-8f, length);
}
GRID_KERNEL(project_matrix, ProjectMatrix)

typedef struct {
    float *gain, *bias; // [E, width]; an RMS norm has no bias
    float *factors;     // [E]
    int width;
} ProjectNorm;

HD void project_norm_factor_row(const ProjectNorm *k, int e) {
    int64_t start = (int64_t)e * k->width;
    float squares = norm_mean(NORM_SQUARES, k->gain + start, NULL, 0.0f, k->width);
    if (k->bias) squares += norm_mean(NORM_SQUARES, k->bias + start, NULL, 0.0f, k->width);
    k->factors[e] = 1.0f / sqrtf(squares + 1e-8f / (float)k->width);
}
KERNEL(project_norm_factor, ProjectNorm)

HD void project_norm_cell(const ProjectNorm *k, int e, int i) {
    k->gain[e * k->width + i] *= k->factors[e];
    if (k->bias) k->bias[e * k->width + i] *= k->factors[e];
}
GRID_KERNEL(project_norm, ProjectNorm)
