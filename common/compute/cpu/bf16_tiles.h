// The inner loops of bf16.h. Both arithmetics read the layout that AMX defines: a tile of `a` is 16
// rows of 32 terms, and a tile of `b` is 16 rows of 16 columns, with a pair of terms in each.
#pragma once

#include "common/compute/cpu/arithmetic.h"
#include "common/compute/cpu/tiles.h"

// These lie in workspaces of floats. A pair has its even term in the low half.
typedef uint16_t __attribute__((may_alias)) Bf16;
typedef uint32_t __attribute__((may_alias)) Bf16Pair;

// A step is the depth of one tile, and a band is the two tiles that are computed together.
enum { BF16_TILE = 16, BF16_STEP = 32, BF16_BAND = 32 };

enum { BF16_SMALLEST = (127 - 56) << 7 }; // the bits of 2^-56

// sums[rows, columns] = a b, in whole tiles. Strides count elements of their own arrays.
typedef struct {
    int rows, columns;
    int runs, steps;           // the depth is `runs` runs of `steps` steps
    int terms;                 // of a run, before the zeros that fill its last step
    const int64_t *run_starts; // within a row of a; those of b follow one another
    const Bf16 *a;
    const Bf16Pair *b;
    int64_t a_stride, b_stride, b_tile_stride; // the last is from 16 columns to the next 16
    float *sums;
    int64_t sums_stride;
    bool resumes;     // from what `sums` holds
    Lookahead *ahead; // NULL, or two, which move on at each step of each band by band of sums
} Bf16Block;

HD const Bf16Pair *bf16_run_of_b(const Bf16Block *block, int64_t run, int column) {
    return block->b + column / BF16_TILE * block->b_tile_stride +
           run * block->steps * BF16_TILE * block->b_stride;
}

// to[rows, columns] of finished sums. The activation and the gate are as in Gemm, but not tanh.
typedef struct {
    int rows, columns;
    float *to;     // may be NULL if there is `rounded`
    Bf16 *rounded; // NULL, or a second result, also with to_stride
    const float *sums, *bias, *gate;
    int64_t to_stride, sums_stride;
    int64_t ahead; // as in Bf16Rows, for the gate
    bool relu;
    bool streams; // `to` is too large to stay in the caches, so it may bypass them
} Bf16Ending;

// Two rows that become one row of pairs.
typedef struct {
    const float *even, *odd; // `odd` is NULL for zeros
    int count;
    int64_t tile_stride; // in the result, from 16 pairs to the next 16
    int64_t ahead;       // from these rows to the ones that are worth fetching meanwhile, or 0
    float *totals;       // NULL, or [count], to which even + odd is added
} Bf16Rows;

typedef struct {
    // A thread calls these before and after its share of an operation.
    void (*begin)(void), (*end)(void);
    void (*round)(Bf16 *to, const float *from, int count, int64_t ahead);
    void (*pair)(Bf16Pair *to, const Bf16Rows *rows);
    void (*multiply)(const Bf16Block *block);
    void (*finish)(const Bf16Ending *ending);
} Bf16Tiles;

extern const Bf16Tiles bf16_portable;
#if defined(__x86_64__)
extern const Bf16Tiles bf16_avx2, bf16_avx512, bf16_amx;
#endif

HD const Bf16Tiles *bf16_tiles_for(Isa isa, Arithmetic arithmetic) {
#if defined(__x86_64__)
    if (arithmetic == ARITHMETIC_BF16_AMX) return &bf16_amx;
    if (isa != ISA_PORTABLE) return cpu_has_bf16_pairs(isa) ? &bf16_avx512 : &bf16_avx2;
#endif
    return (void)isa, (void)arithmetic, &bf16_portable;
}

// A pair is as large as a float, so the same code turns both.
HD void transpose_pairs(Isa isa, void *to, int64_t to_stride, const void *from, int64_t from_stride,
                        int rows, int columns) {
    tiles_for(isa)->transpose(to, to_stride, from, from_stride, rows, columns);
}

// An output with more floats than this streams.
enum { BF16_MAX_CACHED_FLOATS = 1 << 20 };
