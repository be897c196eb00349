// A row is an output pixel, and a column a channel. The usual windows have kernels of their own:
// with constant sizes, a CPU takes the channels in vectors.
#pragma once

#include "common/compute/kernel.h"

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

HD int64_t pooling_corner(const Pooling *k, int pixel) {
    const ImageWindow *w = &k->window;
    int line = pixel / w->out.width, image = line / w->out.height;
    int y = line % w->out.height * w->height, x = pixel % w->out.width * w->width;
    return image * k->x_stride + ((int64_t)y * w->in.width + x) * w->in.channels;
}

HD int64_t pooling_step(const Pooling *k, int y, int x) {
    return ((int64_t)y * k->window.in.width + x) * k->window.in.channels;
}

// A NaN passes through, so that it is noticed.
HD void pool_channel(const Pooling *k, int pixel, int channel, int height, int width) {
    const float *corner = k->x + pooling_corner(k, pixel) + channel;
    float sum = 0.0f, largest = -INFINITY;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float value = corner[pooling_step(k, y, x)];
            sum += value;
            largest = value > largest ? value : largest;
        }
    largest = sum == sum ? largest : sum;
    k->y[(int64_t)pixel * k->window.in.channels + channel] =
        k->average ? sum / (float)(height * width) : largest;
}

// The winner's value is the output's, so the activation is undone once for the whole window.
HD void unpool_max(const Pooling *k, int pixel, int channel, int height, int width) {
    int64_t corner = pooling_corner(k, pixel) + channel;
    int64_t out = (int64_t)pixel * k->window.in.channels + channel;
    float largest = k->y[out], unclaimed = activate_backward(k->activation, largest, k->dy[out]);
    UNROLLED for (int y = 0; y < height; y++) {
        UNROLLED for (int x = 0; x < width; x++) {
            int64_t at = corner + pooling_step(k, y, x);
            float claimed = k->x[at] == largest ? unclaimed : 0.0f;
            unclaimed -= claimed;
            k->dx[at] = claimed;
        }
    }
}

HD void unpool_average_cell(const Pooling *k, int pixel, int channel) {
    const ImageWindow *w = &k->window;
    int64_t corner = pooling_corner(k, pixel) + channel;
    float share = k->dy[(int64_t)pixel * w->in.channels + channel] / (float)(w->height * w->width);
    for (int y = 0; y < w->height; y++)
        for (int x = 0; x < w->width; x++) {
            int64_t at = corner + pooling_step(k, y, x);
            k->dx[at] = activate_backward(k->activation, k->x[at], share);
        }
}
GRID_KERNEL(unpool_average, Pooling)

#define POOLING_KERNEL(name, formula, height, width)                \
    HD void name##_cell(const Pooling *k, int pixel, int channel) { \
        formula(k, pixel, channel, height, width);                  \
    }                                                               \
    GRID_KERNEL(name, Pooling)

POOLING_KERNEL(pool_1x2, pool_channel, 1, 2)
POOLING_KERNEL(pool_2x2, pool_channel, 2, 2)
POOLING_KERNEL(pool_any, pool_channel, k->window.height, k->window.width)
POOLING_KERNEL(unpool_1x2, unpool_max, 1, 2)
POOLING_KERNEL(unpool_2x2, unpool_max, 2, 2)
POOLING_KERNEL(unpool_any, unpool_max, k->window.height, k->window.width)
