// Matrix products with a short side, such as a network's head and both its gradients, in a single
// kernel. A team of threads sums each element. It is right for any shape, and always in FP32.
#include "common/compute/cuda/card.cuh"
#include "common/compute/cuda/threads.cuh"

enum {
    TERMS_PER_THREAD = 8,
    MAX_INTERLEAVED_TEAM = BLOCK_THREADS / 8, // so that 8 adjacent threads fill a 32-byte sector
};

struct ThinPlan {
    Teams teams;
    bool down_columns; // adjacent teams take adjacent rows
};

ON_DEVICE float share_of_sum(const Gemm &gemm, int64_t ensemble_index, Cell cell, int first,
                             int step) {
    const Operand &a = gemm.a, &b = gemm.b;
    int64_t a_step = a.transposed ? a.row_stride : 1, b_step = b.transposed ? 1 : b.row_stride;
    const float *row =
        a.data + ensemble_index * a.ensemble_stride + cell.row * (a.transposed ? 1 : a.row_stride);
    const float *column = b.data + ensemble_index * b.ensemble_stride +
                          cell.column * (b.transposed ? b.row_stride : 1);
    float sum = 0.0f;
    for (int64_t i = first; i < gemm.k; i += step)
        sum = fmaf(row[i * a_step], column[i * b_step], sum);
    return sum;
}

ON_DEVICE void gemm_finish(const Gemm &gemm, int64_t ensemble_index, Cell cell, float sum) {
    int64_t at =
        ensemble_index * gemm.c_ensemble_stride + cell.row * gemm.c_row_stride + cell.column;
    float x = gemm.bias ? sum + gemm.bias[ensemble_index * gemm.n + cell.column] : sum;
    gemm.c[at] = gemm.gate ? activate_backward(gemm.activation, gemm.gate[at], x)
                           : activate(gemm.activation, x);
}

static __global__ void thin_product(Gemm gemm, ThinPlan plan) {
    int64_t index = team_index(plan.teams);
    int rank = team_rank(plan.teams);
    bool inside = index < (int64_t)gemm.m * gemm.n;
    Cell cell = cell_at(index, plan.down_columns ? gemm.m : gemm.n);
    if (plan.down_columns) cell = {cell.column, cell.row};

    float sum = inside ? share_of_sum(gemm, blockIdx.y, cell, rank, plan.teams.size) : 0.0f;
    sum = team_sum(plan.teams, sum);
    if (inside && rank == 0) gemm_finish(gemm, blockIdx.y, cell, sum);
}

// A block finishes one row of the layer, and then makes that row of the head as thin_product would.
static __global__ void finish_with_head(Gemm head, ThinPlan plan, Gemm layer) {
    int row = blockIdx.x, teams = teams_per_block(plan.teams), rank = team_rank(plan.teams);
    for (int i = threadIdx.x; i < layer.n; i += BLOCK_THREADS)
        gemm_finish(layer, 0, {row, i}, layer.c[row * layer.c_row_stride + i]);
    int team = (int)(team_index(plan.teams) - (int64_t)row * teams);
    for (int first = 0; first < head.n; first += teams) {
        __syncthreads();
        Cell cell = {row, first + team};
        bool inside = cell.column < head.n;
        float sum = inside ? share_of_sum(head, 0, cell, rank, plan.teams.size) : 0.0f;
        sum = team_sum(plan.teams, sum);
        if (inside && rank == 0) gemm_finish(head, 0, cell, sum);
    }
}

// Adjacent threads follow the largest matrix through memory: c if the sums are short, else a or b.
static ThinPlan plan_for(const Gemm *gemm) {
    if (gemm->k <= 2 * TERMS_PER_THREAD) return {{1, true}, false};
    bool a_is_larger = gemm->m >= gemm->n;
    bool terms_adjacent = a_is_larger ? !gemm->a.transposed : gemm->b.transposed;
    int most = terms_adjacent ? (int)BLOCK_THREADS : (int)MAX_INTERLEAVED_TEAM, size = 1;
    while (size < most && size * TERMS_PER_THREAD < gemm->k) size *= 2;
    return {{size, !terms_adjacent}, a_is_larger && !terms_adjacent};
}

void card_thin_gemm(Card *card, const Gemm *gemm) {
    ThinPlan plan = plan_for(gemm);
    dim3 grid(blocks_for((int64_t)gemm->m * gemm->n, teams_per_block(plan.teams)),
              gemm->ensemble_size);
    card_ok(card, launch(thin_product, grid, BLOCK_THREADS, card->compute, *gemm, plan),
            "a thin matrix product");
}

void card_finish_with_head(Card *card, const Gemm *layer, const Gemm *head) {
    card_ok(card,
            launch(finish_with_head, head->m, BLOCK_THREADS, card->compute, *head, plan_for(head),
                   *layer),
            "a layer with its head");
}
