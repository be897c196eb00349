#include "common/compute/cpu/gemm.h"

// In multiply-adds. Below the first, waking a helper and moving the operands to its cache cost
// about as much as it saves.
enum { MIN_SHARED_WORK = 2 << 20, MIN_TASK_WORK = 1 << 20 };

// The multiply-adds that take as long as moving one float. Thin products do little else.
enum { WORK_OF_MOVING = 16 };

// More tasks than threads let the caller take over from a helper that starts late.
enum { TASKS_PER_THREAD = 2 };

HD Matrix matrix_of(const Operand *operand, int ensemble_index) {
    const float *data = operand->data + ensemble_index * operand->ensemble_stride;
    if (operand->transposed) return (Matrix){data, 1, operand->row_stride};
    return (Matrix){data, operand->row_stride, 1};
}

// This decides bits, so it looks at the whole product, and never at the size of the batch.
HD bool is_narrow(const Gemm *gemm) {
    return gemm->n <= NARROW_MAX_COLUMNS && !gemm->a.transposed && gemm->k >= NARROW_MIN_DEPTH &&
           gemm->k <= NARROW_MAX_DEPTH;
}

Product gemm_product(const Gemm *gemm, int64_t ensemble_index) {
    return (Product){
        .m = gemm->m,
        .n = gemm->n,
        .k = gemm->k,
        .a = matrix_of(&gemm->a, ensemble_index),
        .b = matrix_of(&gemm->b, ensemble_index),
        .c = gemm->c + ensemble_index * gemm->c_ensemble_stride,
        .c_row_stride = gemm->c_row_stride,
        .bias = offset_or_null(gemm->bias, ensemble_index * gemm->n),
        .gate = offset_or_null(gemm->gate, ensemble_index * gemm->c_ensemble_stride),
        .activation = gemm->activation,
        .accumulate = false,
        .narrow = is_narrow(gemm),
    };
}

// Each task is a slice of one ensemble member's c. A chain is never split, so k is never sliced.
typedef struct {
    const Gemm *gemm;
    const Tiles *tiles;
    Scratch *scratch;
    bool by_rows;
    int slices, slice_size;
} Sharing;

static void multiply_slice(const void *context, int task, int worker) {
    const Sharing *sharing = context;
    Product whole = gemm_product(sharing->gemm, task / sharing->slices);
    int size = sharing->slice_size, first = task % sharing->slices * size;
    Product slice = sharing->by_rows ? product_part(&whole, first, 0, size, whole.n)
                                     : product_part(&whole, 0, first, whole.m, size);
    product_compute(&slice, sharing->tiles, &sharing->scratch[worker]);
}

// A weight gradient is cut as Adam will cut it, so that each thread finds its part in its cache.
static bool cuts_rows(const Gemm *gemm, const Tiles *tiles) {
    if (gemm->a.transposed) return gemm->m > tiles->strip || gemm->m >= gemm->n;
    return gemm->m >= gemm->n;
}

static void share(const Gemm *gemm, int64_t work, const Tiles *tiles, Pool *pool,
                  Scratch *scratch) {
    Sharing sharing = {gemm, tiles, scratch, .by_rows = cuts_rows(gemm, tiles)};
    int64_t tasks = MIN(work / MIN_TASK_WORK, (int64_t)TASKS_PER_THREAD * pool_threads(pool));
    int extent = sharing.by_rows ? gemm->m : gemm->n;
    sharing.slice_size =
        (int)round_up(ceil_div(extent, ceil_div(tasks, gemm->ensemble_size)), tiles->strip);
    sharing.slices = (int)ceil_div(extent, sharing.slice_size);
    pool_run(pool, multiply_slice, &sharing, sharing.slices * gemm->ensemble_size);
}

void gemm_run(const Gemm *gemm, Isa isa, Pool *pool, Scratch *scratch) {
    if (gemm->m == 0 || gemm->n == 0) return;
    CHECK(gemm->k > 0);
    const Tiles *tiles = tiles_for(isa);
    int64_t m = gemm->m, n = gemm->n, k = gemm->k;
    int64_t work = (m * n * k + WORK_OF_MOVING * (m * k + k * n + m * n)) * gemm->ensemble_size;
    if (work >= MIN_SHARED_WORK && pool_free_threads(pool) > 1) {
        share(gemm, work, tiles, pool, scratch);
        return;
    }
    for (int ensemble_index = 0; ensemble_index < gemm->ensemble_size; ensemble_index++) {
        Product product = gemm_product(gemm, ensemble_index);
        product_compute(&product, tiles, &scratch[pool_worker()]);
    }
}

void gemm_continue(const Gemm *gemm, Isa isa, Scratch *scratch) {
    CHECK(gemm->ensemble_size == 1 && !gemm->bias);
    Product product = gemm_product(gemm, 0);
    product.accumulate = true;
    product.narrow = false;
    product_compute(&product, tiles_for(isa), &scratch[pool_worker()]);
}
