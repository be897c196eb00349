// Convolution over images with channels last. A sequence is an image of height 1.
#pragma once

#include "common/compute/activation.h"

typedef struct {
    int height, width, channels;
} ImageShape;

// A kernel that slides over `in` and makes `out`. Output pixel (y, x) sees the input from
// (y * stride_y - pad_top, x * stride_x - pad_left) on, and zeros wherever that is outside.
typedef struct {
    ImageShape in, out;
    int height, width;
    int stride_y, stride_x;
    int pad_top, pad_left;
} ImageWindow;

typedef enum {
    CONVOLVE_FORWARD,         // y = activate(activation, bias + x * weights)
    CONVOLVE_WEIGHT_GRADIENT, // d_weights and d_bias, summed over the rows, from x and dy
    CONVOLVE_INPUT_GRADIENT,  // dx from dy and weights, and back through the activation that made x
} ConvolutionKind;

// A row is one image. What a kind does not name is unused.
typedef struct {
    ConvolutionKind kind;
    ImageWindow window;
    int rows;
    Activation activation;
    const float *x;              // [rows, in]
    int64_t x_stride;            // from row to row; for an input gradient, the size of `in`
    const float *weights, *bias; // [height, width, in.channels, out.channels], [out.channels]
    const float *dy;             // [rows, out]
    float *y, *dx, *d_weights, *d_bias;
    float *workspace; // as large as the device asks; holds nothing between operations
} Convolution;

HD int64_t image_pixels(ImageShape shape) { return (int64_t)shape.height * shape.width; }
HD int64_t image_size(ImageShape shape) { return image_pixels(shape) * shape.channels; }

// The inputs that one output pixel sees.
HD int64_t window_patch_size(const ImageWindow *window) {
    return (int64_t)window->height * window->width * window->in.channels;
}

HD int64_t window_weight_count(const ImageWindow *window) {
    return window_patch_size(window) * window->out.channels;
}
