#pragma once

#include "common/compute/kernel.h"

typedef struct {
    float *y; // [rows, width]
    const float *x;
    int64_t width, x_stride;
    Activation activation;
} ActivateView;

HD void activate_view_cell(const ActivateView *k, int row, int i) {
    k->y[row * k->width + i] = activate(k->activation, k->x[row * k->x_stride + i]);
}
GRID_KERNEL(activate_view, ActivateView)
