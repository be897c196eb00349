// Winograd's F(4x4, 3x3) (Lavin and Gray, 2016), for 3x3 windows with a stride of 1. A square of
// 6x6 inputs and the weights are each taken to 36 points, where the convolution is one matrix
// product for each point, and the result is taken back to 4x4 outputs. That is a quarter of the
// multiplications, for a somewhat larger rounding error.
#pragma once

#include "common/compute/cpu/tiles.h"

// It depends on the window alone, so that a row's result does not depend on the batch.
bool winograd_suits(const ImageWindow *window);

// The floats of the weights at all points, and of one worker's space.
int64_t winograd_weight_count(const ImageWindow *window);
int64_t winograd_worker_floats(const ImageWindow *window);

// Some neighbouring images of a convolution, on one thread.
typedef struct {
    const Convolution *conv;
    const Tiles *tiles;
    int first, count;
    float *space; // [winograd_worker_floats]
} WinogradPart;

// Takes the weights to the points, for a forward pass or an input gradient.
void winograd_spread_weights(float *points, const Convolution *conv, const Tiles *tiles,
                             float *space);

// Computes y or dx from those. It leaves a tanh to the caller.
void winograd_convolve(const WinogradPart *part, const float *weight_points);

// The gradient of the weights at the points, and the way back from there to conv->d_weights.
void winograd_weight_gradient(const WinogradPart *part, float *d_points);
void winograd_collect_weights(const Convolution *conv, const float *d_points);
