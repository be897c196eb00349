// The dense layer, y = activation(x w + b), for all members at once.
#pragma once

#include "common/nn/net.h"

// Members that share their input are one wide layer: `members` is 1, and `out` counts the outputs
// of them all. Its input gradient is then summed over them by the matrix product itself.
typedef struct {
    int members, in, out;
    Activation activation;
    Activation input_activation; // that made x
} Dense;

Dense dense_of(const NetSpec *spec, int layer);

// A layer's `params` are w[members, in, out] and then b[members, out], each padded.
int64_t dense_bias_offset(const Dense *dense);
int64_t dense_param_count(const Dense *dense);

// x is [rows, members, in] and y is [rows, members, out].
void dense_forward(Device *device, const Dense *dense, float *y, const float *params,
                   const float *x, int rows);

// dy is the gradient from before this layer's activation, and dx from before the one that made x.
void dense_backward_params(Device *device, const Dense *dense, float *d_params, const float *x,
                           const float *dy, int rows);
void dense_backward_input(Device *device, const Dense *dense, float *dx, const float *params,
                          const float *x, const float *dy, int rows);
