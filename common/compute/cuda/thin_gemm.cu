// Matrix products with a short side, such as a network's head and both its gradients, in a single
// kernel. A team of threads sums each element. It is right for any shape, and always in FP32.
#include "common/compute/cuda/card.cuh"
#include "common/compute/cuda/gemm_finish.cuh"

enum {
    TERMS_PER_THREAD = 8,
    MAX_INTERLEAVED_TEAM = BLOCK_THREADS / 8, // so that 8 adjacent threads fill a 32-byte sector
};

struct ThinPlan {
    Teams teams;
    bool down_columns; // adjacent teams take adjacent rows
};

ON_DEVICE float share_of_sum(const Gemm &gemm, int64_t member, Cell cell, int first, int step) {
    const Operand &a = gemm.a, &b = gemm.b;
    int64_t a_step = a.transposed ? a.row_stride : 1, b_step = b.transposed ? 1 : b.row_stride;
    const float *row =
        a.data + member * a.member_stride + cell.row * (a.transposed ? 1 : a.row_stride);
    const float *column =
        b.data + member * b.member_stride + cell.column * (b.transposed ? b.row_stride : 1);
    float sum = 0.0f;
    for (int64_t i = first; i < gemm.k; i += step)
        sum = fmaf(row[i * a_step], column[i * b_step], sum);
    return sum;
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
    dim3 grid(blocks_for((int64_t)gemm->m * gemm->n, teams_per_block(plan.teams)), gemm->members);
    card_ok(card, launch(thin_product, grid, BLOCK_THREADS, card->compute, *gemm, plan),
            "a thin matrix product");
}
