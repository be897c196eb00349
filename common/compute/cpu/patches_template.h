// The part of tiles_template.h that serves convolutions. Each row of a tile has a pointer of its
// own, so a tile may cross from one line or image to the next.
#pragma once

#include "common/compute/cpu/packing_template.h"

// Few filters make a narrow tile, which needs more rows to keep the arithmetic busy.
enum { TALL_TILE_ROWS = 8 };
HD int patch_rows(int vectors) { return vectors < TILE_VECTORS ? TALL_TILE_ROWS : TILE_ROWS; }

typedef struct {
    int count; // the rest repeat the last row's `a`, and are not stored
    int64_t a[TALL_TILE_ROWS], c[TALL_TILE_ROWS];
} PatchRows;

typedef struct {
    int image, line, pixel;
} GridPlace;

INLINE int64_t grid_offset(GridStrides strides, GridPlace at) {
    return at.image * strides.image + at.line * strides.line + at.pixel * strides.pixel;
}

INLINE void take_rows(PatchRows *rows, GridPlace *at, const Patches *p, int wanted) {
    for (rows->count = 0; rows->count < wanted && at->image < p->images; rows->count++) {
        rows->a[rows->count] = grid_offset(p->a_grid, *at);
        rows->c[rows->count] = grid_offset(p->c_grid, *at);
        if (++at->pixel < p->pixels) continue;
        at->pixel = 0;
        if (++at->line < p->lines) continue;
        at->line = 0;
        at->image++;
    }
    for (int i = rows->count; i < wanted; i++) rows->a[i] = rows->a[i - 1];
}

INLINE void store_patch_sum(const Patches *p, int64_t at, SimdVector sum, int lanes) {
    if (p->adds_to_c) sum = sum + load_up_to(p->c + at, lanes);
    if (p->relu) sum = p->gate ? relu_backward(load_up_to(p->gate + at, lanes), sum) : relu(sum);
    store_up_to(p->c + at, sum, lanes);
}

INLINE void patch_tile(const Patches *p, const PatchRows *rows, int column, int height, int vectors,
                       int last_lanes) {
    SimdVector sums[TALL_TILE_ROWS][TILE_VECTORS];
    const float *a[TALL_TILE_ROWS];
    EACH(i, height) ADVANCE_FROM(a[i], p->a, rows->a[i]);
    EACH(v, vectors) {
        int lanes = v + 1 < vectors ? LANES : last_lanes;
        SimdVector start = p->bias ? load_up_to(p->bias + column + v * LANES, lanes) : splat(0.0f);
        EACH(i, height) sums[i][v] = start;
    }
    const int64_t a_step = p->a_step, b_step = p->columns;
    for (int run = 0; run < p->runs; run++) {
        const float *b = p->b + run * p->b_run_stride + column;
        int64_t at = run * p->a_run_stride;
        for (int left = p->run_length; left > 0; left--, at += a_step, b += b_step)
            EACH(i, height) EACH(v, vectors) {
                SimdVector weights =
                    load_up_to(b + v * LANES, v + 1 < vectors ? LANES : last_lanes);
                sums[i][v] = multiply_add(splat(a[i][at]), weights, sums[i][v]);
            }
    }
    const Patches ending = *p; // a copy that no store can change
    EACH(i, height) EACH(v, vectors) {
        if (i >= rows->count) continue;
        store_patch_sum(&ending, rows->c[i] + column + v * LANES, sums[i][v],
                        v + 1 < vectors ? LANES : last_lanes);
    }
}

// Columns [first, end), in tiles of one shape.
INLINE void patch_tiles(const Patches *p, int first, int end, int vectors, int last_lanes) {
    PatchRows rows = {0};
    for (GridPlace at = {0, 0, 0}; at.image < p->images;) {
        take_rows(&rows, &at, p, patch_rows(vectors));
        for (int column = first; column < end; column += vectors * LANES)
            patch_tile(p, &rows, column, patch_rows(vectors), vectors, last_lanes);
    }
}

TARGET static void convolve_patches(const Patches *p) {
    int strips = p->columns / STRIP * STRIP, whole = p->columns / LANES * LANES, done = strips;
    if (strips > 0) patch_tiles(p, 0, strips, TILE_VECTORS, LANES);
    if (TILE_VECTORS > 2 && whole - done >= 2 * LANES) {
        patch_tiles(p, done, done + 2 * LANES, 2, LANES);
        done += 2 * LANES;
    }
    if (done < whole) patch_tiles(p, done, whole, 1, LANES);
    if (whole < p->columns) patch_tiles(p, whole, p->columns, 1, p->columns % LANES);
}
