// One matrix product on one thread: which way round to compute it, how to cut it into blocks that
// fit the caches, and which operands to copy. No choice made here changes a bit of the result.
#pragma once

#include "common/compute/cpu/tiles.h"

// An operand with its transposition turned into strides.
typedef struct {
    const float *data;
    int64_t row_stride, column_stride;
} Matrix;

// One ensemble member's product, or a part of it. The fields mean what they do in Gemm.
typedef struct {
    int m, n, k;
    Matrix a, b;
    float *c;
    int64_t c_row_stride;
    const float *bias, *gate;
    Activation activation;
    bool accumulate; // the chains start from what c holds
    bool narrow;     // as cpu.h defines it
} Product;

enum { PANEL_FLOATS = 32 << 10, FLIPPED_ROWS = 256, FLIPPED_COLUMNS = 64 };

// The stride is an odd number of cache lines, so that the rows fall in different sets.
enum { BAND_ROWS = 48, BAND_STRIDE = 272 };

// One thread's working space. With its share of the operands, it fits in a second-level cache.
typedef struct {
    _Alignas(64) float panel[PANEL_FLOATS];        // part of b, strip by strip
    float band[BAND_ROWS * BAND_STRIDE];           // part of a
    float flipped[FLIPPED_ROWS * FLIPPED_COLUMNS]; // part of the transpose of c
} Scratch;

HD Matrix matrix_from(Matrix x, int64_t row, int64_t column) {
    x.data += row * x.row_stride + column * x.column_stride;
    return x;
}

// Up to `rows` by `columns` of c, from the given corner.
HD Product product_part(const Product *whole, int row, int column, int rows, int columns) {
    Product part = *whole;
    int64_t corner = row * whole->c_row_stride + column;
    part.m = MIN(rows, whole->m - row);
    part.n = MIN(columns, whole->n - column);
    part.a = matrix_from(whole->a, row, 0);
    part.b = matrix_from(whole->b, 0, column);
    part.c += corner;
    part.bias = offset_or_null(whole->bias, column);
    part.gate = offset_or_null(whole->gate, corner);
    return part;
}

void product_compute(const Product *product, const Tiles *tiles, Scratch *scratch);
