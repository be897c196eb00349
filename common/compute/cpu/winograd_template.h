// The part of tiles_template.h that serves winograd.c: it takes squares of pixels to the points of
// F(4x4, 3x3) and back. Each transform is one formula, applied down the columns and then along the
// lines, to a vector of channels at a time.
#pragma once

#include "common/compute/cpu/packing_template.h"

enum { SIDE = WINOGRAD_SIDE, STEP = WINOGRAD_STEP };

INLINE SimdVector plus_times(SimdVector x, float factor, SimdVector y) {
    return multiply_add(splat(factor), y, x);
}

// In these three, the points are 0, 1, -1, 2, -2 and infinity. Each works in place.

// B' of Lavin and Gray: from six inputs to six points.
INLINE void spread_inputs(SimdVector x[SIDE]) {
    SimdVector even1 = plus_times(x[4], -4, x[2]), odd1 = plus_times(x[3], -4, x[1]);
    SimdVector even2 = x[4] - x[2], odd2 = x[3] - x[1];
    x[0] = plus_times(even2, 4, x[0] - x[2]);
    x[5] = plus_times(x[5] - x[3], -4, odd2);
    x[1] = even1 + odd1;
    x[2] = even1 - odd1;
    x[3] = plus_times(even2, 2, odd2);
    x[4] = plus_times(even2, -2, odd2);
}

// A': from six points to four outputs.
INLINE void collect_outputs(SimdVector x[SIDE]) {
    SimdVector even1 = x[1] + x[2], odd1 = x[1] - x[2], even2 = x[3] + x[4], odd2 = x[3] - x[4];
    x[0] = x[0] + (even1 + even2);
    x[1] = plus_times(odd1, 2, odd2);
    x[2] = plus_times(even1, 4, even2);
    x[3] = plus_times(odd1, 8, odd2) + x[5];
}

// A: from the gradients of four outputs to those of six points.
INLINE void spread_gradients(SimdVector x[SIDE]) {
    SimdVector even1 = x[0] + x[2], odd1 = x[1] + x[3];
    SimdVector even2 = plus_times(x[0], 4, x[2]), odd2 = plus_times(x[1], 4, x[3]);
    x[5] = x[3];
    x[1] = even1 + odd1;
    x[2] = even1 - odd1;
    x[3] = plus_times(even2, 2, odd2);
    x[4] = plus_times(even2, -2, odd2);
}

INLINE bool square_is_whole(const Square *s, int side) {
    return s->top == 0 && s->left == 0 && s->bottom == side && s->right == side;
}

INLINE bool square_holds(const Square *s, int line, int pixel) {
    return line >= s->top && line < s->bottom && pixel >= s->left && pixel < s->right;
}

INLINE void spread_line(SimdVector x[SIDE], int side) {
    if (side == SIDE)
        spread_inputs(x);
    else
        spread_gradients(x);
}

INLINE void spread_channels(float *points, const float *image, const Square *square, int side,
                            bool whole) {
    const Square s = *square; // a copy that no store can change
    for (int channel = 0; channel < s.channels; channel += LANES) {
        SimdVector half[SIDE][SIDE];
        for (int pixel = 0; pixel < side; pixel++) {
            int64_t at = s.corner + (int64_t)pixel * s.channels + channel;
            SimdVector x[SIDE];
            EACH(line, side) {
                bool inside = whole || square_holds(&s, line, pixel);
                x[line] = inside ? load(image + (at + line * s.line_stride)) : splat(0.0f);
            }
            spread_line(x, side);
            EACH(line, SIDE) half[line][pixel] = x[line];
        }
        float *to = points + channel;
        for (int line = 0; line < SIDE; line++) {
            SimdVector x[SIDE];
            EACH(pixel, side) x[pixel] = half[line][pixel];
            spread_line(x, side);
            EACH(pixel, SIDE) {
                store(to, x[pixel]);
                ADVANCE(to, s.channels);
            }
        }
    }
}

// The two calls do the same thing. The constant takes the tests out of the usual case.
INLINE void spread_square(float *points, const float *image, const Square *square, int side) {
    if (square_is_whole(square, side))
        spread_channels(points, image, square, side, true);
    else
        spread_channels(points, image, square, side, false);
}

TARGET static void winograd_inputs(float *points, const float *image, const Square *square) {
    spread_square(points, image, square, SIDE);
}

TARGET static void winograd_gradients(float *points, const float *image, const Square *square) {
    spread_square(points, image, square, STEP);
}

TARGET static void winograd_outputs(float *image, const float *points, const Square *square,
                                    const Ending *ending) {
    const Square s = *square;
    const Ending e = *ending;
    for (int channel = 0; channel < s.channels; channel += LANES) {
        SimdVector half[SIDE][STEP], bias = e.bias ? load(e.bias + channel) : splat(0.0f);
        const float *from = points + channel;
        for (int line = 0; line < SIDE; line++) {
            SimdVector x[SIDE];
            EACH(pixel, SIDE) {
                x[pixel] = load(from);
                ADVANCE(from, s.channels);
            }
            collect_outputs(x);
            EACH(pixel, STEP) half[line][pixel] = x[pixel];
        }
        for (int pixel = 0; pixel < s.right; pixel++) {
            SimdVector x[SIDE];
            EACH(line, SIDE) x[line] = half[line][pixel];
            collect_outputs(x);
            EACH(line, STEP) {
                if (line >= s.bottom) continue;
                int64_t at =
                    s.corner + line * s.line_stride + (int64_t)pixel * s.channels + channel;
                SimdVector y = x[line] + bias;
                if (e.relu) y = e.gate ? relu_backward(load(e.gate + at), y) : relu(y);
                store(image + at, y);
            }
        }
    }
}
