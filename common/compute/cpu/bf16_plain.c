// Pairs without bf16 instructions: the same bits from integer operations and fused multiply-adds.
#include <string.h>

#include "common/compute/cpu/bf16_tiles.h"
#include "common/compute/kernel.h"

enum { ROWS_AT_ONCE = 4 };

HD uint32_t rounded(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    uint32_t nearest = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    if ((bits & 0x7fffffff) > 0x7f800000) nearest = bits >> 16 | 0x40; // a NaN stays one
    return (nearest & 0x7fff) < BF16_SMALLEST ? 0 : nearest;
}

HD float float_of(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

HD void round_row(Bf16 *to, const float *from, int count) {
    INDEPENDENT_ROWS for (int i = 0; i < count; i++) to[i] = (Bf16)rounded(from[i]);
}

HD void pair_rows(Bf16Pair *to, Bf16Rows rows) {
    static const float zeros[BF16_TILE];
    for (int first = 0; first < rows.count; first += BF16_TILE, to += rows.tile_stride) {
        const float *even = rows.even + first, *odd = rows.odd ? rows.odd + first : zeros;
        int count = MIN(BF16_TILE, rows.count - first);
        INDEPENDENT_ROWS for (int i = 0; i < count; i++) to[i] = rounded(even[i]) | rounded(odd[i])
                                                                                        << 16;
        for (int i = 0; rows.totals && i < count; i++) rows.totals[first + i] += even[i] + odd[i];
    }
}

HD void multiply_rows(const Bf16Block *block, int row, int column) {
    float sums[ROWS_AT_ONCE][BF16_TILE] = {{0}};
    float *out = block->sums + row * block->sums_stride + column;
    for (int i = 0; block->resumes && i < ROWS_AT_ONCE; i++)
        memcpy(sums[i], out + i * block->sums_stride, sizeof sums[i]);
    for (int run = 0; run < block->runs; run++) {
        const Bf16 *a = block->a + row * block->a_stride + block->run_starts[run];
        const Bf16Pair *b = bf16_run_of_b(block, run, column);
        for (int k = 0; k < block->terms; k += 2, b += block->b_stride)
            for (int i = 0; i < ROWS_AT_ONCE; i++) {
                float even = float_of((uint32_t)a[i * block->a_stride + k] << 16);
                float odd = float_of((uint32_t)a[i * block->a_stride + k + 1] << 16);
                _Pragma("GCC unroll 2") for (int j = 0; j < BF16_TILE; j++) sums[i][j] = fmaf(
                    even, float_of(b[j] << 16), fmaf(odd, float_of(b[j] & 0xffff0000), sums[i][j]));
            }
    }
    for (int i = 0; i < ROWS_AT_ONCE; i++)
        memcpy(out + i * block->sums_stride, sums[i], sizeof sums[i]);
}

HD void multiply(const Bf16Block *block) {
    for (int column = 0; column < block->columns; column += BF16_TILE)
        for (int row = 0; row < block->rows; row += ROWS_AT_ONCE) multiply_rows(block, row, column);
}

HD void finish(Bf16Ending e) {
    for (int64_t row = 0; row < e.rows; row++)
        for (int i = 0; i < e.columns; i++) {
            int64_t at = row * e.to_stride + i;
            float x = e.sums[row * e.sums_stride + i];
            if (e.bias) x += e.bias[i];
            if (e.relu)
                x = e.gate ? activate_backward(ACTIVATION_RELU, e.gate[at], x)
                           : activate(ACTIVATION_RELU, x);
            if (e.to) e.to[at] = x;
            if (e.rounded) e.rounded[at] = (Bf16)rounded(x);
        }
}

static void nothing(void) {}

#define PLAIN_TILES(isa, target)                                                                \
    target static void round_##isa(Bf16 *to, const float *from, int count, int64_t ahead) {     \
        (void)ahead;                                                                            \
        round_row(to, from, count);                                                             \
    }                                                                                           \
    target static void pair_##isa(Bf16Pair *to, const Bf16Rows *rows) { pair_rows(to, *rows); } \
    target static void multiply_##isa(const Bf16Block *block) { multiply(block); }              \
    target static void finish_##isa(const Bf16Ending *ending) { finish(*ending); }              \
    const Bf16Tiles bf16_##isa = {nothing,    nothing,        round_##isa,                      \
                                  pair_##isa, multiply_##isa, finish_##isa};

PLAIN_TILES(portable, )
#if defined(__x86_64__)
PLAIN_TILES(avx2, TARGET_AVX2)
#endif
