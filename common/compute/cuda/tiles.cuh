// A matrix product whose operands are gathered as it runs. All three passes of a convolution are
// such a product, with no patches written to memory, and so is a dense layer.
#pragma once

#include "common/compute/cuda/card.cuh"
#include "common/compute/cuda/divisor.h"
#include "common/compute/cuda/tile_shapes.h"

// An offset in floats, and a position in an image. Parts of one may be negative, and wrap around.
struct Location {
    uint32_t offset, y, x;
};

// An index is a number of three digits, such as (image, y, x) or (tap y, tap x, channel). Its place
// is `start` plus each digit times its step.
struct Axis {
    uint32_t count;
    Divisor middle, last; // the ranges of the last two digits
    Location start, steps[3];
};

// Element (i, j) is at the sum of the places of i on `outer` and j on `inner`. If that position is
// outside height x width, it reads as zero and is not written. The last digit of `inner` steps by
// one float. Only the first two digits may move y, and only the last two x.
struct TileView {
    float *data;
    uint32_t ensemble_stride;
    Axis outer, inner;
    uint32_t height, width;
    int64_t floats; // that it covers, for each ensemble member
};

// The passes differ in which axis counts the terms, and in which views are plain matrices.
enum TilePass {
    TILE_FORWARD,         // c = a b, with b and c plain
    TILE_WEIGHT_GRADIENT, // c = a' b, with b and c plain
    TILE_INPUT_GRADIENT,  // c = a b'
};

struct TileProduct {
    TilePass pass;
    TileView a, b, c;
    int ensemble_size;
    // As in Gemm. Only a forward pass has a bias, and only an input gradient a gate, which is NULL
    // without an activation.
    const float *bias, *gate;
    Activation activation;
    // For a weight gradient: the sums of the columns of b, or NULL.
    float *column_sums;
    // Each slice of the terms makes its own c and column sums, `slice_stride` floats further on.
    uint32_t slices, slice_terms;
    uint32_t slice_stride;
};

enum { TILE_TERMS = 32 }; // that a block takes at a time; a slice has a multiple of them

// tile_kernels.cu. `tile` counts within CUDA_TILES.
void card_launch_tiles(Card *card, const TileProduct &product, int tile);
