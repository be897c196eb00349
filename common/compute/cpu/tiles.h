// The inner loops of the matrix product, built once for each instruction set from tiles_template.h.
//
// A tile is the part of c that stays in registers: up to TILE_ROWS rows of a few vectors. Each step
// in depth loads one row of b, and multiplies it by one value of a for each row of the tile. So a
// may have any strides, but the rows of b must be contiguous. The columns of one tile are a strip.
#pragma once

#include "common/compute/device.h"

enum { TILE_ROWS = 6, SHORT_TILE_ROWS = 4 };

// How many tiles of TILE_ROWS a strip has. A tile of one or two rows has too few sums to keep the
// arithmetic busy, so the last seven or eight rows make two short tiles instead.
HD int tallest_tiles(int rows) {
    int whole = rows / TILE_ROWS, left = rows % TILE_ROWS;
    return whole > 0 && (left == 1 || left == 2) ? whole - 1 : whole;
}

// What cpu.h says of narrow products. Each of these numbers is part of their results.
enum { NARROW_CHAINS = 16, NARROW_MAX_COLUMNS = 12 };
enum { NARROW_MIN_DEPTH = 64, NARROW_MAX_DEPTH = 2048 };

// Memory that will be needed soon, which the tiles fetch at an even pace while they compute. It is
// only a hint, so it may run past the end of an array.
typedef struct {
    uintptr_t address;
    int64_t step; // in bytes, for each step in depth of each tile
} Lookahead;

// c[rows, columns] = finish(start + a[rows, depth] b[depth, columns]). Strides are in floats.
typedef struct {
    int rows, columns, depth;
    const float *a, *b;
    int64_t a_row_stride, a_depth_stride;
    int64_t b_depth_stride, b_column_stride; // a strip begins at b + column * b_column_stride
    const float *start;                      // NULL for zeros
    int64_t start_row_stride;
    float *c;
    int64_t c_row_stride;
    Activation activation;
    const float *gate;  // as in Gemm
    Lookahead ahead[2]; // unused if both steps are 0
} Block;

typedef struct {
    int64_t image, line, pixel;
} GridStrides;

// A product like a Block's, for an `a` that is not a matrix in memory. Its rows, and those of c,
// lie on a grid of images x lines x pixels, and its depth is `runs` runs of `run_length` steps.
typedef struct {
    int images, lines, pixels; // each at least 1
    int columns, runs, run_length;
    const float *a, *b; // a run of b is [run_length, columns]
    GridStrides a_grid, c_grid;
    int64_t a_run_stride, a_step, b_run_stride;
    const float *bias; // NULL for zeros
    float *c;
    bool adds_to_c; // the finished sums are added to what c holds
    bool relu;      // applies it, or with a gate goes back through it
    const float *gate;
} Patches;

// In winograd.h, a square of SIDE x SIDE inputs makes one of STEP x STEP outputs.
enum { WINOGRAD_SIDE = 6, WINOGRAD_STEP = 4 };

// Its lines [top, bottom) and pixels [left, right) are inside the image, and the rest count as
// zeros. The channels are whole vectors.
typedef struct {
    int64_t corner, line_stride;
    int channels, top, bottom, left, right;
} Square;

// What becomes of the outputs, as in Patches.
typedef struct {
    const float *bias, *gate;
    bool relu;
} Ending;

// Makes points[SIDE, SIDE, channels].
typedef void SpreadSquare(float *points, const float *images, const Square *square);

// Copies a block's part of b into a panel, where each strip is one contiguous run. Spare lanes are
// written too: what they held before could be subnormal, and so slow.
typedef void Pack(float *panel, const float *b, int64_t stride, int depth, int columns);

typedef struct {
    int lanes, strip; // floats in a vector and in a row of the widest tile; powers of two
    // The columns are whole strips, or less than one. The rows of b are read in whole vectors.
    void (*multiply)(const Block *block);
    // For at most TILE_ROWS rows, and a b whose columns are contiguous instead.
    void (*multiply_crosswise)(const Block *block);
    // Sums as cpu.h defines for narrow products, and leaves them unfinished. The rows of a and the
    // columns of b are contiguous, and `start` is one row.
    void (*multiply_narrow)(const Block *block);
    void (*convolve_patches)(const Patches *patches);
    SpreadSquare *winograd_inputs, *winograd_gradients;
    void (*winograd_outputs)(float *images, const float *points, const Square *square,
                             const Ending *ending);
    Pack *pack, *pack_transposed; // from b[depth, columns], and from b[columns, depth]
    // Makes to[columns, rows] of from[rows, columns].
    void (*transpose)(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                      int rows, int columns);
    // Applies the activation or the gate to c[rows, columns], in place.
    void (*finish)(float *c, const float *gate, int64_t stride, int rows, int columns,
                   Activation activation);
} Tiles;

extern const Tiles tiles_portable;
#if defined(__x86_64__)
extern const Tiles tiles_avx2, tiles_avx512;
#endif

HD const Tiles *tiles_for(Isa isa) {
#if defined(__x86_64__)
    if (isa != ISA_PORTABLE) return isa == ISA_AVX2 ? &tiles_avx2 : &tiles_avx512;
#endif
    return (void)isa, &tiles_portable;
}

HD const float *offset_or_null(const float *data, int64_t offset) {
    return data ? data + offset : NULL;
}
