#include "common/compute/cpu/sums.h"

#include <math.h>

#include "common/compute/kernel.h"

// Running sums that are kept apart: enough to fill four of the widest registers, and so to hide
// the latency of an addition. The number is part of every result.
enum { CHAINS = 64 };

// Chains of floats are cut after this many values, so that the error does not grow with the count.
enum { SQUARES_BLOCK = CHAINS * 256 };

// One thread sums the columns of a smaller matrix.
enum { MIN_SHARED_FLOATS = 1 << 15 };

// out[columns] of x[rows, stride].
typedef struct {
    float *out;
    const float *x;
    int rows, columns, stride;
} ColumnSums;

// Each column is summed from its first row to its last. `width` is a constant after inlining, so
// the sums stay in registers.
HD int sum_strips(ColumnSums c, int first, int width) {
    for (; first + width <= c.columns; first += width) {
        float sum[CHAINS] = {0};
        for (int64_t row = 0; row < c.rows; row++)
            for (int i = 0; i < width; i++) sum[i] += c.x[row * c.stride + first + i];
        for (int i = 0; i < width; i++) c.out[first + i] = sum[i];
    }
    return first;
}

HD void sum_rows(ColumnSums c) {
    int done = sum_strips(c, 0, CHAINS);
    done = sum_strips(c, done, 16);
    done = sum_strips(c, done, 4);
    sum_strips(c, done, 1);
}

HD float sum_squares(const float *x, int count) {
    float sum[CHAINS] = {0};
    for (; count >= CHAINS; count -= CHAINS, x += CHAINS)
        for (int i = 0; i < CHAINS; i++) sum[i] = fmaf(x[i], x[i], sum[i]);
    for (int i = 0; i < count; i++) sum[i] = fmaf(x[i], x[i], sum[i]);
    for (int half = CHAINS / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++) sum[i] += sum[half + i];
    return sum[0];
}

#define SUMS_FOR(isa, target)                                    \
    target static void rows_##isa(ColumnSums c) { sum_rows(c); } \
    target static float squares_##isa(const float *x, int count) { return sum_squares(x, count); }

SUMS_FOR(portable, )
SUMS_FOR(avx2, TARGET_AVX2)
SUMS_FOR(avx512, TARGET_AVX512)

static const struct {
    void (*rows)(ColumnSums c);
    float (*squares)(const float *x, int count);
} sums[ISA_COUNT] = {
    [ISA_PORTABLE] = {rows_portable, squares_portable},
    [ISA_AVX2] = {rows_avx2, squares_avx2},
    [ISA_AVX512] = {rows_avx512, squares_avx512},
};

typedef struct {
    Isa isa;
    ColumnSums all;
    int columns_per_task;
} RowsJob;

static void rows_task(const void *context, int task, int worker) {
    (void)worker;
    const RowsJob *job = context;
    int first = task * job->columns_per_task;
    ColumnSums part = job->all;
    part.out += first;
    part.x += first;
    part.columns = MIN(job->columns_per_task, part.columns - first);
    sums[job->isa].rows(part);
}

void sums_of_rows(Isa isa, Pool *pool, float *out, const float *x, int rows, int columns) {
    ColumnSums all = {out, x, rows, columns, columns};
    if ((int64_t)rows * columns < MIN_SHARED_FLOATS) {
        sums[isa].rows(all);
        return;
    }
    RowsJob job = {isa, all, (int)round_up(ceil_div(columns, pool_free_threads(pool)), CHAINS)};
    pool_run(pool, rows_task, &job, (int)ceil_div(columns, job.columns_per_task));
}

typedef struct {
    Isa isa;
    float *block_sums;
    const float *x;
    int64_t count;
} SquaresJob;

static void squares_task(const void *context, int block, int worker) {
    (void)worker;
    const SquaresJob *job = context;
    int64_t first = (int64_t)block * SQUARES_BLOCK;
    job->block_sums[block] =
        sums[job->isa].squares(job->x + first, (int)MIN(SQUARES_BLOCK, job->count - first));
}

float sums_of_squares(Isa isa, Pool *pool, const float *x, int64_t count) {
    enum { BLOCKS_AT_ONCE = 1024 };
    float block_sums[BLOCKS_AT_ONCE];
    double total = 0;
    for (int64_t at = 0; at < count; at += (int64_t)BLOCKS_AT_ONCE * SQUARES_BLOCK) {
        SquaresJob job = {isa, block_sums, x + at, count - at};
        int blocks = (int)MIN(BLOCKS_AT_ONCE, ceil_div(job.count, SQUARES_BLOCK));
        int whole = (int)MIN(blocks, job.count / SQUARES_BLOCK);
        pool_run(pool, squares_task, &job, whole);
        if (whole < blocks) squares_task(&job, whole, 0);
        for (int block = 0; block < blocks; block++) total += block_sums[block];
    }
    return (float)total;
}
