#pragma once

#include "common/compute/kernel.h"
#include "common/policy/normalizer.h"

typedef struct {
    float *obs;                // [rows, stride]
    const float *mean, *scale; // [size]
    int stride;
} Normalize;

HD void normalize_rows_cell(const Normalize *k, int row, int i) {
    float *x = k->obs + (int64_t)row * k->stride + i;
    *x = fmath_clamp((*x - k->mean[i]) * k->scale[i], -NORMALIZER_LIMIT, NORMALIZER_LIMIT);
}
GRID_KERNEL(normalize_rows, Normalize)

HD void normalize_columns_cell(const Normalize *k, int i, int row) {
    normalize_rows_cell(k, row, i);
}
GRID_KERNEL(normalize_columns, Normalize)
