// The inner loops for processors with AVX-512 BF16: pairs by vdpbf16ps, and AMX.
#include "common/compute/cpu/bf16_tiles.h"

#if defined(__x86_64__)
#include <immintrin.h>
#include <string.h>

#include "common/compute/cpu/unrolling.h"

#define TARGET __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,avx512bf16")))
#define TARGET_AMX __attribute__((target("amx-tile,amx-bf16")))

enum { LANES = 16, LINE_BYTES = 64 };

HD uint32_t first_lanes(int count) { return count >= 32 ? ~0u : (1u << count) - 1; }

// Into the second-level cache. It is only a hint, so the address may lie outside any array.
HD void fetch(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

HD void fetch_past(const float *from, int64_t floats) {
    if (floats) fetch((uintptr_t)from + (uintptr_t)floats * sizeof(float));
}

TARGET HD __m512i rounded(__m512 low, __m512 high) {
    __m512i x = (__m512i)_mm512_cvtne2ps_pbh(high, low);
    __m512i magnitude = _mm512_and_si512(x, _mm512_set1_epi16(0x7fff));
    return _mm512_maskz_mov_epi16(
        _mm512_cmpge_epu16_mask(magnitude, _mm512_set1_epi16(BF16_SMALLEST)), x);
}

TARGET static void round_row(Bf16 *to, const float *from, int count, int64_t ahead) {
    for (; count >= 2 * LANES; count -= 2 * LANES, from += 2 * LANES, to += 2 * LANES) {
        fetch_past(from, ahead);
        fetch_past(from + LANES, ahead);
        _mm512_storeu_si512(to, rounded(_mm512_loadu_ps(from), _mm512_loadu_ps(from + LANES)));
    }
    if (count == 0) return;
    uint32_t lanes = first_lanes(count);
    __m512 low = _mm512_maskz_loadu_ps((__mmask16)lanes, from);
    __m512 high = _mm512_maskz_loadu_ps((__mmask16)(lanes >> LANES), from + MIN(count, LANES));
    _mm512_mask_storeu_epi16(to, lanes, rounded(low, high));
}

TARGET HD void pair_lanes(Bf16Pair *to, const Bf16Rows *rows, int at, __mmask16 lanes) {
    static const uint16_t zip[] = {0, 16, 1, 17, 2,  18, 3,  19, 4,  20, 5,  21, 6,  22, 7,  23,
                                   8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
    __m512 even = _mm512_maskz_loadu_ps(lanes, rows->even + at), odd = _mm512_setzero_ps();
    fetch_past(rows->even + at, rows->ahead);
    if (rows->odd) {
        odd = _mm512_maskz_loadu_ps(lanes, rows->odd + at);
        fetch_past(rows->odd + at, rows->ahead);
    }
    _mm512_mask_storeu_epi32(to, lanes,
                             _mm512_permutexvar_epi16(_mm512_loadu_si512(zip), rounded(even, odd)));
    if (rows->totals)
        _mm512_mask_storeu_ps(rows->totals + at, lanes,
                              _mm512_maskz_loadu_ps(lanes, rows->totals + at) + (even + odd));
}

TARGET static void pair_rows(Bf16Pair *to, const Bf16Rows *given) {
    const Bf16Rows rows = *given;
    int at = 0;
    for (; at + LANES <= rows.count; at += LANES, to += rows.tile_stride)
        pair_lanes(to, &rows, at, 0xffff);
    if (at < rows.count) pair_lanes(to, &rows, at, (__mmask16)first_lanes(rows.count - at));
}

TARGET HD __m512 finished(const Bf16Ending *e, int64_t row, int column, __mmask16 lanes) {
    __m512 x = _mm512_maskz_loadu_ps(lanes, e->sums + row * e->sums_stride + column);
    __m512 zero = _mm512_setzero_ps();
    if (e->bias) x += _mm512_maskz_loadu_ps(lanes, e->bias + column);
    if (!e->relu) return x;
    if (!e->gate) return _mm512_max_ps(zero, x); // which returns x if that is a NaN
    const float *gate = e->gate + row * e->to_stride + column;
    fetch_past(gate, e->ahead);
    return _mm512_maskz_mov_ps(
        _mm512_cmp_ps_mask(_mm512_maskz_loadu_ps(lanes, gate), zero, _CMP_GT_OQ), x);
}

TARGET HD void store(const Bf16Ending *e, int64_t at, __m512 x, __mmask16 lanes) {
    if (e->streams && lanes == 0xffff)
        _mm512_stream_ps(e->to + at, x);
    else
        _mm512_mask_storeu_ps(e->to + at, lanes, x);
}

// Up to two vectors.
TARGET HD void finish_lanes(const Bf16Ending *e, int64_t row, int column, uint32_t lanes) {
    int64_t at = row * e->to_stride + column;
    __mmask16 low_lanes = (__mmask16)lanes, high_lanes = (__mmask16)(lanes >> LANES);
    __m512 low = finished(e, row, column, low_lanes);
    __m512 high = high_lanes ? finished(e, row, column + LANES, high_lanes) : low;
    if (e->to) store(e, at, low, low_lanes);
    if (e->to && high_lanes) store(e, at + LANES, high, high_lanes);
    if (e->rounded) _mm512_mask_storeu_epi16(e->rounded + at, lanes, rounded(low, high));
}

TARGET static void finish(const Bf16Ending *ending) {
    Bf16Ending e = *ending;
    e.streams &= (uintptr_t)e.to % LINE_BYTES == 0 && e.to_stride % LANES == 0;
    for (int64_t row = 0; row < e.rows; row++) {
        int column = 0;
        for (; column + 2 * LANES <= e.columns; column += 2 * LANES)
            finish_lanes(&e, row, column, ~0u);
        if (column < e.columns) finish_lanes(&e, row, column, first_lanes(e.columns - column));
    }
}

static void nothing(void) {}

// Streaming stores must arrive before another thread is told that the work is done.
static void await_stores(void) { _mm_sfence(); }

HD void look_ahead(Lookahead *ahead) {
    uintptr_t line = ahead->address / LINE_BYTES;
    ahead->address += (uintptr_t)ahead->step;
    for (; line < ahead->address / LINE_BYTES; line++) fetch(line * LINE_BYTES);
}

// A tile has 16 vectors of sums, enough to hide the latency of the instruction: 8 rows of two
// vectors, or 16 of one.
enum { TILE_SUMS = 16, ROWS_OF_POINTER = 4 };

TARGET HD void multiply_pairs_tile(const Bf16Block *block, int row, int column, int vectors,
                                   Lookahead *ahead) {
    const int rows = TILE_SUMS / vectors;
    const int64_t a_stride = block->a_stride, b_stride = block->b_stride;
    const int64_t b_tile_stride = block->b_tile_stride;
    __m512 sums[TILE_SUMS];
    float *out = block->sums + row * block->sums_stride + column;
    EACH(i, rows) EACH(j, vectors) {
        sums[i * vectors + j] = block->resumes
                                    ? _mm512_loadu_ps(out + i * block->sums_stride + j * LANES)
                                    : _mm512_setzero_ps();
    }
    for (int run = 0; run < block->runs; run++) {
        const Bf16 *a = block->a + row * a_stride + block->run_starts[run];
        const Bf16Pair *b = bf16_run_of_b(block, run, column);
        for (int left = block->terms; left > 0; left -= BF16_STEP) {
            look_ahead(ahead);
            for (int k = MIN(left, BF16_STEP); k > 0; k -= 2, a += 2, b += b_stride) {
                const Bf16 *from = a;
                EACH(i, rows) {
                    // A pointer for each row would take more registers than there are.
                    if (i % ROWS_OF_POINTER == 0) ADVANCE_FROM(from, a, i * a_stride);
                    int32_t pair;
                    memcpy(&pair, from + i % ROWS_OF_POINTER * a_stride, sizeof pair);
                    EACH(j, vectors) {
                        sums[i * vectors + j] = _mm512_dpbf16_ps(
                            sums[i * vectors + j], (__m512bh)_mm512_set1_epi32(pair),
                            (__m512bh)_mm512_loadu_si512(b + j * b_tile_stride));
                    }
                }
            }
        }
    }
    EACH(i, rows) EACH(j, vectors) {
        _mm512_storeu_ps(out + i * block->sums_stride + j * LANES, sums[i * vectors + j]);
    }
}

// Of the tiles in a band, one fetches for each Lookahead.
TARGET static void multiply_pairs(const Bf16Block *block) {
    Lookahead none = {0, 0};
    for (int column = 0; column < block->columns; column += BF16_BAND) {
        bool wide = block->columns - column > LANES;
        for (int row = 0; row < block->rows; row += wide ? TILE_SUMS / 2 : TILE_SUMS) {
            bool fetches = block->ahead && row % BF16_TILE == 0;
            Lookahead *ahead = fetches ? &block->ahead[row / BF16_TILE % 2] : &none;
            if (wide)
                multiply_pairs_tile(block, row, column, 2, ahead);
            else
                multiply_pairs_tile(block, row, column, 1, ahead);
        }
    }
}

const Bf16Tiles bf16_avx512 = {nothing, await_stores, round_row, pair_rows, multiply_pairs, finish};

// All eight registers are whole tiles: 0 to 3 hold sums, 4 and 5 hold a, and 6 and 7 hold b.
TARGET_AMX static void configure_tiles(void) {
    static const struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } configuration = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    _tile_loadconfig(&configuration);
}

// Otherwise every switch of threads would save and restore 8 KB of them.
TARGET_AMX static void release_tiles(void) {
    _tile_release();
    await_stores();
}

// A register's number is part of the instruction, so this cannot be a function.
#define START_SUMS(tile, from)                   \
    do {                                         \
        if (block->resumes)                      \
            _tile_loadd(tile, from, sums_bytes); \
        else                                     \
            _tile_zero(tile);                    \
    } while (0)

// One or two tiles each way.
TARGET_AMX HD void multiply_amx_tiles(const Bf16Block *block, int row, int column, bool tall,
                                      bool wide, Lookahead ahead[2]) {
    int64_t a_bytes = block->a_stride * (int64_t)sizeof(Bf16);
    int64_t b_bytes = block->b_stride * (int64_t)sizeof(Bf16Pair);
    int64_t sums_bytes = block->sums_stride * (int64_t)sizeof(float);
    float *upper = block->sums + row * block->sums_stride + column;
    float *lower = tall ? upper + BF16_TILE * block->sums_stride : upper;
    START_SUMS(0, upper);
    if (wide) START_SUMS(1, upper + BF16_TILE);
    if (tall) START_SUMS(2, lower);
    if (tall && wide) START_SUMS(3, lower + BF16_TILE);
    const Bf16Pair *b = block->b + column / BF16_TILE * block->b_tile_stride;
    for (int run = 0; run < block->runs; run++) {
        const Bf16 *a = block->a + row * block->a_stride + block->run_starts[run];
        for (int step = 0; step < block->steps; step++) {
            _tile_loadd(4, a, a_bytes);
            _tile_loadd(6, b, b_bytes);
            _tile_dpbf16ps(0, 4, 6);
            if (wide) _tile_loadd(7, b + block->b_tile_stride, b_bytes);
            if (wide) _tile_dpbf16ps(1, 4, 7);
            look_ahead(&ahead[0]);
            if (tall) _tile_loadd(5, a + BF16_TILE * block->a_stride, a_bytes);
            if (tall) _tile_dpbf16ps(2, 5, 6);
            if (tall && wide) _tile_dpbf16ps(3, 5, 7);
            look_ahead(&ahead[1]);
            a += BF16_STEP;
            b += BF16_TILE * block->b_stride;
        }
    }
    _tile_stored(0, upper, sums_bytes);
    if (wide) _tile_stored(1, upper + BF16_TILE, sums_bytes);
    if (tall) _tile_stored(2, lower, sums_bytes);
    if (tall && wide) _tile_stored(3, lower + BF16_TILE, sums_bytes);
}

TARGET_AMX static void multiply_amx(const Bf16Block *given) {
    __asm__ volatile("" ::: "memory"); // gcc does not know that a tile's load reads memory
    const Bf16Block block = *given;
    Lookahead ahead[2] = {{0, 0}, {0, 0}};
    if (block.ahead) memcpy(ahead, block.ahead, sizeof ahead);
    for (int row = 0; row < block.rows; row += BF16_BAND)
        for (int column = 0; column < block.columns; column += BF16_BAND)
            multiply_amx_tiles(&block, row, column, block.rows - row > BF16_TILE,
                               block.columns - column > BF16_TILE, ahead);
    if (block.ahead) memcpy(block.ahead, ahead, sizeof ahead);
}

const Bf16Tiles bf16_amx = {configure_tiles, release_tiles, round_row,
                            pair_rows,       multiply_amx,  finish};
#endif
