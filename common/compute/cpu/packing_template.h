// The part of tiles_template.h that only moves floats: packing and transposing.
#pragma once

#include "common/compute/cpu/tiles.h"
#include "common/compute/cpu/unrolling.h"

enum { STRIP = TILE_VECTORS * LANES };

// These two skip the mask where they can: masked moves are slow on some processors.
INLINE SimdVector load_up_to(const float *from, int count) {
    return count >= LANES ? load(from) : load_some(from, count);
}

INLINE void store_up_to(float *to, SimdVector x, int count) {
    if (count >= LANES)
        store(to, x);
    else
        store_some(to, x, count);
}

// Transposes the quads as if they were single values, and then each block of 4 x 4 floats.
INLINE void transpose_square(SimdVector x[LANES]) {
    EACH(round, LANES / 8) {
        SimdVector before[LANES];
        EACH(i, LANES) before[i] = x[i];
        EACH(i, LANES / 2) {
            int pair = i / 4 * 8 + i % 4;
            x[i] = even_quads(before[pair], before[pair + 4]);
            x[i + LANES / 2] = odd_quads(before[pair], before[pair + 4]);
        }
    }
    EACH(quad, LANES / 4) {
        SimdVector *y = x + 4 * quad;
        SimdVector even_low = zip_low(y[0], y[2]), even_high = zip_high(y[0], y[2]);
        SimdVector odd_low = zip_low(y[1], y[3]), odd_high = zip_high(y[1], y[3]);
        y[0] = zip_low(even_low, odd_low);
        y[1] = zip_high(even_low, odd_low);
        y[2] = zip_low(even_high, odd_high);
        y[3] = zip_high(even_high, odd_high);
    }
}

// Each vector gets one column of from[rows, columns]. Lanes past the last row repeat it.
INLINE void load_transposed(SimdVector x[LANES], const float *from, int64_t stride, int rows,
                            int columns) {
    EACH(i, LANES) {
        if (i > 0 && i < rows) ADVANCE(from, stride);
        x[i] = load_up_to(from, columns);
    }
    transpose_square(x);
}

// Up to LANES x LANES floats. Of each new row, `lanes` are stored: more than `rows` pads it.
INLINE void transpose_patch(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                            int rows, int columns, int lanes) {
    SimdVector x[LANES];
    load_transposed(x, from, from_stride, rows, columns);
    EACH(j, LANES) {
        if (j >= columns) continue;
        if (j > 0) ADVANCE(to, to_stride);
        store_up_to(to, x[j], lanes);
    }
}

// The three calls do the same thing. Their constants take the tests out of the usual cases.
INLINE void transpose_patches(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                              int rows, int columns, bool pads) {
    for (int i = 0; i < rows; i += LANES)
        for (int j = 0; j < columns; j += LANES) {
            float *target = to + j * to_stride + i;
            const float *source = from + i * from_stride + j;
            int height = MIN(LANES, rows - i), width = MIN(LANES, columns - j);
            int lanes = pads ? LANES : height;
            if (height == LANES && width == LANES)
                transpose_patch(target, to_stride, source, from_stride, LANES, LANES, LANES);
            else if (width == LANES)
                transpose_patch(target, to_stride, source, from_stride, height, LANES, lanes);
            else
                transpose_patch(target, to_stride, source, from_stride, height, width, lanes);
        }
}

TARGET static void transpose(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                             int rows, int columns) {
    transpose_patches(to, to_stride, from, from_stride, rows, columns, false);
}

TARGET static void pack_transposed(float *panel, const float *b, int64_t stride, int depth,
                                   int columns) {
    int used = MIN(columns, STRIP);
    for (int64_t column = 0; column < columns; column += STRIP)
        transpose_patches(panel + column * depth, round_up(used, LANES), b + column * stride,
                          stride, used, depth, true);
}

// Row by row, which is the order in which memory is quickest to read.
TARGET static void pack(float *panel, const float *b, int64_t stride, int depth, int columns) {
    if (columns < STRIP) {
        int64_t width = round_up(columns, LANES);
        for (int64_t row = 0; row < depth; row++)
            for (int at = 0; at < columns; at += LANES)
                store(panel + row * width + at, load_up_to(b + row * stride + at, columns - at));
        return;
    }
    for (int64_t row = 0; row < depth; row++)
        for (int64_t column = 0; column < columns; column += STRIP) {
            float *to = panel + column * depth + row * STRIP;
            EACH(v, TILE_VECTORS)
            store(to + v * LANES, load(b + row * stride + column + v * LANES));
        }
}
