// The operands of layer normalization. A LINE is one ensemble member's outputs for one row.
#pragma once

#include "common/compute/activation.h"

#define LAYER_NORM_EPSILON 1e-5f

// Of one ensemble member's outputs for one row.
typedef struct {
    float mean, scale;                 // scale is 1 / std
    float mean_dxhat, mean_dxhat_xhat; // xhat is the normalized x, before the gain
} NormStatistics;

typedef struct {
    int ensemble_size, width;
    Activation activation;
    const float *gain, *bias;   // [E, width]
    const float *x;             // [rows, E, width]
    float *y;                   // likewise
    NormStatistics *statistics; // [rows, E]
    // For the backward pass alone, and shaped like x.
    const float *dy;
    float *dx;                      // Device.layer_norm skips it if it is NULL
    float *gain_terms, *bias_terms; // whose sums over rows are the gradients of gain and bias
} LayerNorm;
