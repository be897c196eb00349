// The part of tiles_template.h for narrow products, such as a network's last layer. Their few
// columns cannot fill a vector, so the vectors run along k, and each lane holds one of an element's
// NARROW_CHAINS chains.
#pragma once

#include "common/compute/cpu/packing_template.h"

// A patch of c has as many elements as a vector has lanes: a quad for each row.
enum { PATCH_ROWS = LANES / 4, PATCH_COLUMNS = 4, PARTS = NARROW_CHAINS / LANES };

// Column by column. An element's chains take PARTS vectors.
typedef SimdVector Chains[PATCH_COLUMNS * PATCH_ROWS * PARTS];

// One step of one part of every element's chains. Past `count`, the operands are zeros.
INLINE void extend_chains(Chains chains, const Block *block, const float *a, const float *b,
                          int rows, int columns, int part, int count) {
    SimdVector x[PATCH_ROWS];
    EACH(i, rows) x[i] = count > 0 ? load_up_to(a + i * block->a_row_stride, count) : splat(0.0f);
    EACH(j, columns) {
        SimdVector y = count > 0 ? load_up_to(b + j * block->b_column_stride, count) : splat(0.0f);
        EACH(i, rows) {
            SimdVector *chain = &chains[(j * PATCH_ROWS + i) * PARTS + part];
            *chain = multiply_add(x[i], y, *chain);
        }
    }
}

INLINE SimdVector add_quads(SimdVector a, SimdVector b) {
    return even_quads(a, b) + odd_quads(a, b);
}
INLINE SimdVector add_pairs(SimdVector a, SimdVector b) { return zip_low(a, b) + zip_high(a, b); }

// Each addition serves several elements, and the order is the same for any width of vector.
INLINE SimdVector add_chains(const Chains chains) {
    SimdVector column[PATCH_COLUMNS];
    EACH(j, PATCH_COLUMNS) {
        const SimdVector *x = chains + j * PATCH_ROWS * PARTS;
        column[j] = add_quads(add_quads(x[0], x[1]), add_quads(x[2], x[3]));
    }
    return add_pairs(add_pairs(column[0], column[2]), add_pairs(column[1], column[3]));
}

INLINE void multiply_patch(const Block *block, int64_t row, int column, int rows, int columns,
                           SimdVector bias) {
    const float *a = block->a + row * block->a_row_stride;
    const float *b = block->b + column * block->b_column_stride;
    const int whole = block->depth & -NARROW_CHAINS;
    Chains chains;
    EACH(i, COUNT_OF(chains)) chains[i] = splat(0.0f);
    EACH(part, PARTS) {
        int64_t p = part * LANES;
        for (; p < whole; p += NARROW_CHAINS)
            extend_chains(chains, block, a + p, b + p, rows, columns, part, LANES);
        if (whole == block->depth) continue;
        p = MIN(p, block->depth);
        extend_chains(chains, block, a + p, b + p, rows, columns, part, block->depth - (int)p);
    }
    float sums[LANES];
    store(sums, add_chains(chains) + bias);
    float *c = block->c + row * block->c_row_stride + column;
    EACH(i, rows)
    memcpy(c + i * block->c_row_stride, sums + i * PATCH_COLUMNS, columns * sizeof(float));
}

// `rows` is a constant once this is inlined.
INLINE void multiply_patches(const Block *block, const SimdVector *biases, int row, int rows) {
    int column = 0;
    for (; column + PATCH_COLUMNS <= block->columns; column += PATCH_COLUMNS)
        multiply_patch(block, row, column, rows, PATCH_COLUMNS, *biases++);
    if (block->columns - column == 3) multiply_patch(block, row, column, rows, 3, *biases);
    if (block->columns - column == 2) multiply_patch(block, row, column, rows, 2, *biases);
    if (block->columns - column == 1) multiply_patch(block, row, column, rows, 1, *biases);
}

// A patch's biases, repeated in each quad.
INLINE SimdVector patch_bias(const Block *block, int column) {
    SimdVector bias = splat(0.0f);
    if (!block->start || column >= block->columns) return bias;
    bias = load_up_to(block->start + column, MIN(PATCH_COLUMNS, block->columns - column));
    EACH(round, LANES / 8) bias = even_quads(bias, bias);
    return bias;
}

TARGET static void multiply_narrow(const Block *block) {
    SimdVector biases[NARROW_MAX_COLUMNS / PATCH_COLUMNS];
    EACH(i, COUNT_OF(biases)) biases[i] = patch_bias(block, i * PATCH_COLUMNS);
    int row = 0;
    for (; row + PATCH_ROWS <= block->rows; row += PATCH_ROWS)
        multiply_patches(block, biases, row, PATCH_ROWS);
    for (; row < block->rows; row++) multiply_patches(block, biases, row, 1);
}
