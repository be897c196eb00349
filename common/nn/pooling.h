// Max and average pooling, over windows that lie side by side. The remainder is dropped.
#pragma once

#include "common/compute/device.h"

typedef struct {
    ImageWindow window;
    bool average;
    const float *x; // [rows, in]
    int64_t x_stride;
    float *y; // [rows, out]
    // For the backward pass alone. dx is from before the activation that made x. Its remainder is
    // never written, and must hold zeros.
    const float *dy;
    float *dx;
    Activation activation;
} Pooling;

void pooling_forward(Device *device, Pooling pooling, int rows);

// Of equal maxima, the first takes the gradient, as in PyTorch.
void pooling_backward(Device *device, Pooling pooling, int rows);
