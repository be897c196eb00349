#pragma once

#include "common/compute/kernel.h"

// op_sum.
typedef struct {
    float *out;         // [rows, width]
    const float *a, *b; // b may be NULL
    const float *y;     // [rows, width]
    int64_t width, a_stride, b_stride;
    Activation activation;
} SumViews;

HD void sum_views_cell(const SumViews *k, int row, int i) {
    int64_t at = row * k->width + i;
    float a = k->a[row * k->a_stride + i], sum = k->b ? a + k->b[row * k->b_stride + i] : a;
    k->out[at] = activate_backward(k->activation, k->y[at], sum);
}
GRID_KERNEL(sum_views, SumViews)
