// Layer normalization (Ba et al., 2016) and the activation after it, as torch.nn.LayerNorm computes
// it. Each member's outputs for each row are normalized apart, and summed in a fixed order.
#pragma once

#include "common/compute/device.h"

#define LAYER_NORM_EPSILON 1e-5f

// Of one member's outputs for one row.
typedef struct {
    float mean, scale;           // scale is 1 / deviation
    float mean_slope, mean_tilt; // of the gradient, and of it times the normalized output
} NormStatistics;

typedef struct {
    int members, width;
    Activation activation;
    const float *gain, *bias;   // [members, width]
    const float *x;             // [rows, members, width]
    float *y;                   // likewise
    NormStatistics *statistics; // [rows, members]
    // For the backward pass alone, and shaped like x.
    const float *dy;
    float *dx;
    float *gain_terms; // workspace
} LayerNorm;

void layer_norm_forward(Device *device, LayerNorm norm, int rows);

// After a forward. d_gain and d_bias are [members, width], and skipped if NULL.
void layer_norm_backward(Device *device, LayerNorm norm, float *d_gain, float *d_bias, int rows);
