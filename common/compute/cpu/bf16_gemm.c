// A matrix product in bf16. Operands are rounded block by block as they are packed, and sums rest
// in fp32 between blocks, so no choice made here changes a bit of the result.
#include <string.h>

#include "common/compute/cpu/bf16.h"
#include "common/compute/cpu/gemm.h"

// With these, a thread's scratch fits in a second-level cache, and memory is read in long runs.
enum { BLOCK_ROWS = 256, BLOCK_COLUMNS = 512, PANEL_TERMS = 128 << 10 };
enum { MAX_DEPTH = 2048, MAX_TRANSPOSED_DEPTH = 512 };

// Added to strides, so that rows fall in different sets of the cache.
enum { LINE_PAIRS = 16, LINE_TERMS = 32 };

// In multiply-adds, of which moving one float costs as much as WORK_OF_MOVING.
enum { MIN_TASK_WORK = 8 << 20, WORK_OF_MOVING = 128 };

// About how many floats ahead the packing fetches.
enum { FETCH_FLOATS = 1024 };

struct Bf16Scratch {
    _Alignas(64) Bf16 a[BLOCK_ROWS * (MAX_TRANSPOSED_DEPTH + LINE_TERMS)];
    Bf16Pair b[PANEL_TERMS / 2 + BLOCK_COLUMNS];                 // in strips of one tile's width
    Bf16Pair unturned[BF16_TILE * (MAX_DEPTH / 2 + LINE_PAIRS)]; // part of a transposed operand
    float sums[BLOCK_ROWS * (BLOCK_COLUMNS + LINE_PAIRS)];
};

size_t bf16_scratch_bytes(int threads) { return (size_t)threads * sizeof(Bf16Scratch); }

// One thread's part of one ensemble member's product.
typedef struct {
    const Bf16Engine *engine;
    Bf16Scratch *scratch;
    bool streams;
} Bf16Worker;

// Whole rows, so that what is fetched is what will be read.
static int64_t fetch_distance(int64_t stride, int count) {
    return stride * ceil_div(FETCH_FLOATS, count);
}

// Rounds from[rows, depth], and fills it with zeros to whole tiles.
static void round_rows(const Bf16Worker *worker, Bf16 *to, int64_t to_stride, const float *from,
                       int64_t stride, int rows, int depth) {
    int64_t ahead = fetch_distance(stride, depth), whole = round_up(depth, BF16_STEP);
    for (int row = 0; row < round_up(rows, BF16_TILE); row++, to += to_stride) {
        int count = row < rows ? depth : 0;
        if (count) worker->engine->tiles->round(to, from + row * stride, count, ahead);
        if (count < whole) memset(to + count, 0, (size_t)(whole - count) * sizeof(Bf16));
    }
}

// Pairs the rows of from[depth, columns], and fills them with zeros to whole tiles.
static void pair_rows(const Bf16Worker *worker, Bf16Pair *to, int64_t to_stride,
                      int64_t tile_stride, const float *from, int64_t stride, int depth,
                      int columns) {
    Bf16Rows rows = {.count = columns,
                     .tile_stride = tile_stride,
                     .ahead = fetch_distance(2 * stride, 2 * columns)};
    for (int k = 0; k < round_up(depth, BF16_STEP); k += 2, to += to_stride) {
        int whole_tiles = k < depth ? columns / BF16_TILE : 0;
        for (int tile = whole_tiles; tile * BF16_TILE < columns; tile++)
            memset(to + tile * tile_stride, 0, BF16_TILE * sizeof(Bf16Pair));
        if (k >= depth) continue;
        rows.even = from + k * stride;
        rows.odd = k + 1 < depth ? rows.even + stride : NULL;
        worker->engine->tiles->pair(to, &rows);
    }
}

static void pack_b(const Bf16Worker *worker, const Bf16Block *block, Matrix b, int depth,
                   int columns) {
    Bf16Scratch *scratch = worker->scratch;
    if (b.column_stride == 1) {
        pair_rows(worker, scratch->b, BF16_TILE, block->b_tile_stride, b.data, b.row_stride, depth,
                  columns);
        return;
    }
    int pairs = block->steps * BF16_TILE, stride = pairs + LINE_PAIRS;
    for (int column = 0; column < columns; column += BF16_TILE) {
        round_rows(worker, (Bf16 *)scratch->unturned, 2 * (int64_t)stride,
                   matrix_from(b, 0, column).data, b.column_stride,
                   MIN(BF16_TILE, columns - column), depth);
        transpose_pairs(worker->engine->isa, scratch->b + column / BF16_TILE * block->b_tile_stride,
                        BF16_TILE, scratch->unturned, stride, BF16_TILE, pairs);
    }
}

static void pack_transposed_a(const Bf16Worker *worker, const Bf16Block *block, Matrix a, int rows,
                              int depth) {
    Bf16Scratch *scratch = worker->scratch;
    int whole = (int)round_up(rows, BF16_TILE), stride = whole + LINE_PAIRS;
    for (int k = 0; k < depth; k += BF16_STEP) {
        pair_rows(worker, scratch->unturned, stride, BF16_TILE, matrix_from(a, 0, k).data,
                  a.column_stride, MIN(BF16_STEP, depth - k), rows);
        transpose_pairs(worker->engine->isa, scratch->a + k, block->a_stride / 2, scratch->unturned,
                        stride, BF16_TILE, whole);
    }
}

static void finish_band(const Bf16Worker *worker, const Product *band, const Bf16Block *block) {
    worker->engine->tiles->finish(&(Bf16Ending){
        .rows = band->m,
        .columns = band->n,
        .to = band->c,
        .sums = block->sums,
        .bias = band->bias,
        .gate = band->gate,
        .to_stride = band->c_row_stride,
        .sums_stride = block->sums_stride,
        .ahead = fetch_distance(band->c_row_stride, band->n),
        .relu = band->activation == ACTIVATION_RELU,
        .streams = worker->streams && band->activation != ACTIVATION_TANH,
    });
    if (band->activation == ACTIVATION_TANH)
        tiles_for(worker->engine->isa)
            ->finish(band->c, band->gate, band->c_row_stride, band->m, band->n, ACTIVATION_TANH);
}

// Carries the sums of up to BLOCK_ROWS by BLOCK_COLUMNS through `depth` terms from `first` on.
static void multiply_block(const Bf16Worker *worker, const Product *p, int first, int depth,
                           bool b_is_packed) {
    static const int64_t one_run[] = {0};
    Bf16Scratch *scratch = worker->scratch;
    int steps = (int)ceil_div(depth, BF16_STEP), columns = (int)round_up(p->n, BF16_TILE);
    Bf16Block block = {.columns = columns,
                       .runs = 1,
                       .steps = steps,
                       .terms = depth,
                       .run_starts = one_run,
                       .b = scratch->b,
                       .a_stride = (int64_t)(steps | 1) * BF16_STEP,
                       .b_stride = BF16_TILE,
                       .b_tile_stride = steps * BF16_TILE * BF16_TILE + LINE_PAIRS,
                       .sums_stride = columns | LINE_PAIRS,
                       .resumes = first > 0};
    bool transposed = p->a.column_stride != 1;
    if (!b_is_packed) pack_b(worker, &block, matrix_from(p->b, first, 0), depth, p->n);
    if (transposed) pack_transposed_a(worker, &block, matrix_from(p->a, 0, first), p->m, depth);
    for (int row = 0; row < p->m; row += BF16_BAND) {
        Product band = product_part(p, row, 0, BF16_BAND, p->n);
        if (!transposed)
            round_rows(worker, scratch->a, block.a_stride, band.a.data + first, band.a.row_stride,
                       band.m, depth);
        block.rows = (int)round_up(band.m, BF16_TILE);
        block.a = scratch->a + (transposed ? row * block.a_stride : 0);
        block.sums = scratch->sums + (depth < p->k ? row * block.sums_stride : 0);
        worker->engine->tiles->multiply(&block);
        if (first + depth == p->k) finish_band(worker, &band, &block);
    }
}

static void multiply(const Bf16Worker *worker, const Product *p) {
    int64_t fitting = PANEL_TERMS / round_up(MIN(p->n, BLOCK_COLUMNS), BF16_TILE) & -BF16_STEP;
    int depth = (int)MIN(fitting, p->a.column_stride == 1 ? MAX_DEPTH : MAX_TRANSPOSED_DEPTH);
    for (int column = 0; column < p->n; column += BLOCK_COLUMNS)
        for (int row = 0; row < p->m; row += BLOCK_ROWS) {
            Product part = product_part(p, row, column, BLOCK_ROWS, BLOCK_COLUMNS);
            for (int first = 0; first < p->k; first += depth)
                multiply_block(worker, &part, first, MIN(depth, p->k - first),
                               row > 0 && depth >= p->k);
        }
}

// Each task is a slice of one ensemble member's c.
typedef struct {
    const Bf16Engine *engine;
    const Gemm *gemm;
    bool by_rows;
    int slices, slice_size;
} Bf16Sharing;

static void multiply_slice(const void *context, int task, int worker) {
    const Bf16Sharing *sharing = context;
    const Bf16Engine *engine = sharing->engine;
    Product whole = gemm_product(sharing->gemm, task / sharing->slices);
    int size = sharing->slice_size, first = task % sharing->slices * size;
    Product slice = sharing->by_rows ? product_part(&whole, first, 0, size, whole.n)
                                     : product_part(&whole, 0, first, whole.m, size);
    bool streams = (int64_t)whole.m * whole.n > BF16_MAX_CACHED_FLOATS;
    engine->tiles->begin();
    multiply(&(Bf16Worker){engine, &engine->scratch[worker], streams}, &slice);
    engine->tiles->end();
}

// Each slice packs the whole of one operand, so there are few, unless each has several blocks.
void bf16_gemm(const Bf16Engine *engine, const Gemm *gemm) {
    int64_t m = gemm->m, n = gemm->n, k = gemm->k, extent = MAX(m, n);
    int64_t work = (m * n * k + WORK_OF_MOVING * (m * k + k * n + m * n)) * gemm->ensemble_size;
    int64_t threads = MAX(1, MIN(work / MIN_TASK_WORK, pool_free_threads(engine->pool)));
    int64_t slices = ceil_div(threads, gemm->ensemble_size);
    if (threads > 1) slices *= MAX(1, MIN(4, extent / slices / BLOCK_COLUMNS));
    Bf16Sharing sharing = {engine, gemm, .by_rows = m >= n};
    sharing.slice_size = (int)round_up(ceil_div(extent, slices), BF16_BAND);
    sharing.slices = (int)ceil_div(extent, sharing.slice_size);
    int tasks = sharing.slices * gemm->ensemble_size;
    if (threads > 1)
        pool_run(engine->pool, multiply_slice, &sharing, tasks);
    else
        for (int task = 0; task < tasks; task++) multiply_slice(&sharing, task, pool_worker());
}
