#include "common/compute/cpu/sums.h"

#include <math.h>

#include "common/compute/kernel.h"

// Running sums that are kept apart: enough to fill four of the widest registers, and so to hide
// the latency of an addition. The number is part of every result.
enum { CHAINS = 64 };

// Chains of floats are cut after this many values, so that the error does not grow with the count.
enum { SQUARES_BLOCK = CHAINS * 256 };

// Each column is summed from its first row to its last. `width` is a constant after inlining, so
// the sums stay in registers.
HD int sum_strips(float *out, const float *x, int rows, int columns, int first, int width) {
    for (; first + width <= columns; first += width) {
        float sum[CHAINS] = {0};
        for (int64_t row = 0; row < rows; row++)
            for (int i = 0; i < width; i++) sum[i] += x[row * columns + first + i];
        for (int i = 0; i < width; i++) out[first + i] = sum[i];
    }
    return first;
}

HD void sum_rows(float *out, const float *x, int rows, int columns) {
    int done = sum_strips(out, x, rows, columns, 0, CHAINS);
    done = sum_strips(out, x, rows, columns, done, 16);
    done = sum_strips(out, x, rows, columns, done, 4);
    sum_strips(out, x, rows, columns, done, 1);
}

HD float sum_block_of_squares(const float *x, int count) {
    float sum[CHAINS] = {0};
    for (; count >= CHAINS; count -= CHAINS, x += CHAINS)
        for (int i = 0; i < CHAINS; i++) sum[i] = fmaf(x[i], x[i], sum[i]);
    for (int i = 0; i < count; i++) sum[i] = fmaf(x[i], x[i], sum[i]);
    for (int half = CHAINS / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++) sum[i] += sum[half + i];
    return sum[0];
}

HD float sum_squares(const float *x, int64_t count) {
    double total = 0;
    for (int64_t at = 0; at < count; at += SQUARES_BLOCK)
        total += sum_block_of_squares(x + at, (int)MIN(SQUARES_BLOCK, count - at));
    return (float)total;
}

#define SUMS_FOR(isa, target)                                                          \
    target static void rows_##isa(float *out, const float *x, int rows, int columns) { \
        sum_rows(out, x, rows, columns);                                               \
    }                                                                                  \
    target static float squares_##isa(const float *x, int64_t count) {                 \
        return sum_squares(x, count);                                                  \
    }

SUMS_FOR(portable, )
SUMS_FOR(avx2, TARGET_AVX2)
SUMS_FOR(avx512, TARGET_AVX512)

static const struct {
    void (*rows)(float *out, const float *x, int rows, int columns);
    float (*squares)(const float *x, int64_t count);
} sums[ISA_COUNT] = {
    [ISA_PORTABLE] = {rows_portable, squares_portable},
    [ISA_AVX2] = {rows_avx2, squares_avx2},
    [ISA_AVX512] = {rows_avx512, squares_avx512},
};

void sums_of_rows(Isa isa, float *out, const float *x, int rows, int columns) {
    sums[isa].rows(out, x, rows, columns);
}

float sums_of_squares(Isa isa, const float *x, int64_t count) {
    return sums[isa].squares(x, count);
}
