#pragma once

#include "common/compute/kernel.h"

// Copies a field's features to their place among the others'.
typedef struct {
    float *to;
    const float *from;
    int64_t to_stride, from_stride;
} EncoderJoin;

HD void encoder_join_cell(const EncoderJoin *k, int row, int i) {
    k->to[row * k->to_stride + i] = k->from[row * k->from_stride + i];
}
GRID_KERNEL(encoder_join, EncoderJoin)

// Takes a field's part of the features' gradient back through its last activation.
typedef struct {
    float *dy;                        // [rows, size]
    const float *y;                   // [rows, size]
    const float *d_features, *d_more; // [rows, features], from this field's first on
    int64_t size, features;
    Activation activation;
} EncoderSplit;

HD void encoder_split_cell(const EncoderSplit *k, int row, int i) {
    int64_t from = row * k->features + i, to = row * k->size + i;
    float sum = k->d_more ? k->d_features[from] + k->d_more[from] : k->d_features[from];
    k->dy[to] = activate_backward(k->activation, k->y[to], sum);
}
GRID_KERNEL(encoder_split, EncoderSplit)
