// The code behind tiles.h, for one instruction set. The file that includes this first defines:
//
//     TILES, TARGET          the table's name, and the attribute that enables the instructions
//     SimdVector, LANES          a vector of 4, 8 or 16 floats; each four are a quad
//     TILE_VECTORS           2 or 4: the width of the widest tile that fits in the registers
//     load, store            whole vectors, at any alignment
//     load_some, store_some  the first `count` lanes, fewer than all; the others load as zero
//     splat, multiply_add    one value in every lane; a * b + c, rounded once
//     relu, relu_backward    as in activation.h
//     zip_low, zip_high      in each quad, (a0 b0 a1 b1) and (a2 b2 a3 b3)
//     even_quads, odd_quads  every other quad of a and then b
#pragma once

#include "common/compute/cpu/narrow_template.h"
#include "common/compute/cpu/packing_template.h"
#include "common/compute/cpu/patches_template.h"
#include "common/compute/cpu/winograd_template.h"

INLINE void finish_row(float *restrict c, const float *gate, int64_t count, Activation activation) {
    if (gate)
        for (int64_t i = 0; i < count; i++) c[i] = activate_backward(activation, gate[i], c[i]);
    else
        for (int64_t i = 0; i < count; i++) c[i] = activate(activation, c[i]);
}

TARGET static void finish(float *c, const float *gate, int64_t stride, int rows, int columns,
                          Activation activation) {
    // Rows without gaps count as one, so that narrow ones fill the vectors too.
    int runs = stride == columns ? 1 : rows;
    int64_t count = stride == columns ? (int64_t)rows * columns : columns;
    for (int64_t run = 0; run < runs; run++) {
        const float *gate_row = offset_or_null(gate, run * stride);
        if (activation == ACTIVATION_RELU)
            finish_row(c + run * stride, gate_row, count, ACTIVATION_RELU);
        else if (activation == ACTIVATION_TANH)
            finish_row(c + run * stride, gate_row, count, ACTIVATION_TANH);
    }
}

// `rows` and `vectors` are constants once everything is inlined.
typedef struct {
    int rows, vectors;
    int last_lanes; // how much of the last vector is inside c
} Shape;

typedef struct {
    int begin, end;
} Rows;

typedef SimdVector TileSums[TILE_ROWS][TILE_VECTORS];

INLINE int lanes_of(Shape shape, int v) { return v + 1 < shape.vectors ? LANES : shape.last_lanes; }

INLINE void begin_tile(TileSums sums, Shape shape, const Block *block, int64_t row,
                       int64_t column) {
    if (!block->start) {
        EACH(i, shape.rows) EACH(v, shape.vectors) sums[i][v] = splat(0.0f);
        return;
    }
    const int64_t stride = block->start_row_stride;
    const float *start = block->start + row * stride + column;
    EACH(i, shape.rows) {
        if (i > 0) ADVANCE(start, stride);
        EACH(v, shape.vectors) sums[i][v] = load_up_to(start + v * LANES, lanes_of(shape, v));
    }
}

INLINE SimdVector tanh_backward(SimdVector y, SimdVector dy) {
    return dy * multiply_add(-y, y, splat(1.0f));
}

INLINE void gate_tile(TileSums sums, Shape shape, const float *gate, int64_t stride, bool is_relu) {
    EACH(i, shape.rows) {
        if (i > 0) ADVANCE(gate, stride);
        EACH(v, shape.vectors) {
            SimdVector y = load_up_to(gate + v * LANES, lanes_of(shape, v));
            sums[i][v] = is_relu ? relu_backward(y, sums[i][v]) : tanh_backward(y, sums[i][v]);
        }
    }
}

// ReLU and the gates are so cheap that they are applied before the sums leave the registers.
INLINE void end_tile(TileSums sums, Shape shape, const Block *block, int64_t row, int64_t column) {
    const int64_t stride = block->c_row_stride, corner = row * stride + column;
    if (block->activation == ACTIVATION_RELU && block->gate) {
        gate_tile(sums, shape, block->gate + corner, stride, true);
    } else if (block->activation == ACTIVATION_TANH && block->gate) {
        gate_tile(sums, shape, block->gate + corner, stride, false);
    } else if (block->activation == ACTIVATION_RELU) {
        EACH(i, shape.rows) EACH(v, shape.vectors) sums[i][v] = relu(sums[i][v]);
    }
    float *c = block->c + corner;
    EACH(i, shape.rows) {
        if (i > 0) ADVANCE(c, stride);
        EACH(v, shape.vectors) store_up_to(c + v * LANES, sums[i][v], lanes_of(shape, v));
    }
}

INLINE void end_block(const Block *block) {
    if (block->activation != ACTIVATION_TANH || block->gate) return;
    finish(block->c, NULL, block->c_row_stride, block->rows, block->columns, ACTIVATION_TANH);
}

INLINE void fetch_ahead(Lookahead *ahead) {
    enum { FOR_READING = 0, INTO_SECOND_LEVEL = 2 };
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array
    __builtin_prefetch((const void *)ahead->address, FOR_READING, INTO_SECOND_LEVEL);
    ahead->address += (uintptr_t)ahead->step;
}

// Nearly all of the time is spent here.
INLINE void accumulate_tile(TileSums sums, Shape shape, const Block *block, const float *a,
                            const float *b, Lookahead *ahead) {
    const int64_t a_row = block->a_row_stride;
    const int64_t a_step = block->a_depth_stride, b_step = block->b_depth_stride;
    _Pragma("GCC unroll 2") for (int left = block->depth; left > 0;
                                 left--, a += a_step, b += b_step) {
        EACH(i, shape.rows) EACH(v, shape.vectors) {
            sums[i][v] = multiply_add(splat(a[i * a_row]), load(b + v * LANES), sums[i][v]);
        }
        if (!ahead) continue;
        fetch_ahead(&ahead[0]);
        fetch_ahead(&ahead[1]);
    }
}

// Row of tiles after row of tiles: a's part stays in the first-level cache while b streams past.
INLINE void multiply_tiles(const Block *block, Shape shape, Rows range, Lookahead *ahead) {
    for (int64_t row = range.begin; row < range.end; row += shape.rows)
        for (int64_t column = 0; column < block->columns; column += STRIP) {
            TileSums sums;
            begin_tile(sums, shape, block, row, column);
            accumulate_tile(sums, shape, block, block->a + row * block->a_row_stride,
                            block->b + column * block->b_column_stride, ahead);
            end_tile(sums, shape, block, row, column);
        }
}

// The three calls give the same result. Their constants take the tests out of the loops.
INLINE void multiply_rows(const Block *block, Rows range, int rows, int vectors) {
    Shape shape = {rows, vectors, block->columns - (vectors - 1) * LANES};
    if (rows == TILE_ROWS && (block->ahead[0].step || block->ahead[1].step))
        multiply_tiles(block, shape, range, (Lookahead[]){block->ahead[0], block->ahead[1]});
    else if (vectors == TILE_VECTORS && block->columns >= STRIP)
        multiply_tiles(block, (Shape){rows, vectors, LANES}, range, NULL);
    else
        multiply_tiles(block, shape, range, NULL);
}

INLINE void accumulate_square(TileSums sums, Shape shape, const Block *block, const float *a,
                              const float *b, int depth) {
    SimdVector x[LANES];
    load_transposed(x, b, block->b_column_stride, shape.last_lanes, depth);
    EACH(p, LANES) {
        if (p >= depth) continue;
        if (p > 0) ADVANCE(a, block->a_depth_stride);
        EACH(i, shape.rows) {
            sums[i][0] = multiply_add(splat(a[i * block->a_row_stride]), x[p], sums[i][0]);
        }
    }
}

// With a single row of tiles, each value of b is loaded only once. Packing it would gain nothing,
// so it is transposed in the registers.
INLINE void multiply_rows_crosswise(const Block *block, int rows) {
    for (int column = 0; column < block->columns; column += LANES) {
        Shape shape = {rows, 1, MIN(LANES, block->columns - column)};
        const float *b = block->b + column * block->b_column_stride;
        TileSums sums;
        begin_tile(sums, shape, block, 0, column);
        for (int p = 0; p < block->depth; p += LANES) {
            const float *a = block->a + p * block->a_depth_stride;
            if (p + LANES > block->depth)
                accumulate_square(sums, shape, block, a, b + p, block->depth - p);
            else if (shape.last_lanes < LANES)
                accumulate_square(sums, shape, block, a, b + p, LANES);
            else
                accumulate_square(sums, (Shape){rows, 1, LANES}, block, a, b + p, LANES);
        }
        end_tile(sums, shape, block, 0, column);
    }
}

// One function for each shape of tile.
#define FOR_HEIGHTS(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v)
#if TILE_VECTORS == 4
#define FOR_SHAPES(X) FOR_HEIGHTS(X, 1) FOR_HEIGHTS(X, 2) FOR_HEIGHTS(X, 3) FOR_HEIGHTS(X, 4)
#else
#define FOR_SHAPES(X) FOR_HEIGHTS(X, 1) FOR_HEIGHTS(X, 2)
#endif

#define DEFINE_PLAIN(rows, vectors)                                               \
    TARGET static void plain_##rows##x##vectors(const Block *block, Rows range) { \
        multiply_rows(block, range, rows, vectors);                               \
    }
#define DEFINE_CROSSWISE(rows, vectors)                       \
    TARGET static void crosswise_##rows(const Block *block) { \
        multiply_rows_crosswise(block, rows);                 \
    }
#define LIST_PLAIN(rows, vectors) [(vectors)-1][(rows)-1] = plain_##rows##x##vectors,
#define LIST_CROSSWISE(rows, vectors) [(rows)-1] = crosswise_##rows,

FOR_SHAPES(DEFINE_PLAIN)
FOR_HEIGHTS(DEFINE_CROSSWISE, 1)

typedef void Multiply(const Block *block, Rows range);

TARGET static void multiply(const Block *block) {
    static Multiply *const by_shape[TILE_VECTORS][TILE_ROWS] = {FOR_SHAPES(LIST_PLAIN)};
    Multiply *const *by_height = by_shape[(unsigned)(MIN(block->columns, STRIP) - 1) / LANES];
    int rows = block->rows, done = tallest_tiles(rows) * TILE_ROWS;
    if (done > 0) by_height[TILE_ROWS - 1](block, (Rows){0, done});
    if (rows - done > TILE_ROWS) {
        by_height[SHORT_TILE_ROWS - 1](block, (Rows){done, done + SHORT_TILE_ROWS});
        done += SHORT_TILE_ROWS;
    }
    if (rows > done) by_height[rows - done - 1](block, (Rows){done, rows});
    end_block(block);
}

TARGET static void multiply_crosswise(const Block *block) {
    static void (*const by_height[TILE_ROWS])(const Block *) = {FOR_HEIGHTS(LIST_CROSSWISE, 1)};
    by_height[block->rows - 1](block);
    end_block(block);
}

const Tiles TILES = {
    .lanes = LANES,
    .strip = STRIP,
    .multiply = multiply,
    .multiply_crosswise = multiply_crosswise,
    .multiply_narrow = multiply_narrow,
    .convolve_patches = convolve_patches,
    .winograd_inputs = winograd_inputs,
    .winograd_gradients = winograd_gradients,
    .winograd_outputs = winograd_outputs,
    .pack = pack,
    .pack_transposed = pack_transposed,
    .transpose = transpose,
    .finish = finish,
};
