// Matrix products by cuBLAS, followed by one kernel for bias, activation and gate.
#include "common/compute/cuda/card.cuh"
#include "common/compute/cuda/gemm_finish.cuh"

// A product this thin and this small takes about as long as a launch, so one launch beats two.
enum { THIN_COLUMNS = 8, THIN_DEPTH = 16, THIN_MULTIPLIES = 1 << 24 };

static bool is_leading_dimension(int64_t row_stride, int width) {
    return row_stride >= width && row_stride <= INT32_MAX;
}

// Some releases of cuBLAS refuse products with a vector, so it never gets one.
static bool suits_cublas(const Gemm *gemm) {
    double multiplies = (double)gemm->members * gemm->m * gemm->n * gemm->k;
    bool thin = gemm->n <= THIN_COLUMNS || gemm->k <= THIN_DEPTH;
    return gemm->m > 1 && gemm->n > 1 && gemm->k > 1 && !(thin && multiplies <= THIN_MULTIPLIES) &&
           is_leading_dimension(gemm->a.row_stride, gemm->a.transposed ? gemm->m : gemm->k) &&
           is_leading_dimension(gemm->b.row_stride, gemm->b.transposed ? gemm->k : gemm->n) &&
           is_leading_dimension(gemm->c_row_stride, gemm->n);
}

static cublasOperation_t operation(const Operand &operand) {
    return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// cuBLAS is column-major, and so sees each matrix transposed: it is asked for c' = b' a'.
static bool multiply(Card *card, const Gemm *gemm) {
    const float one = 1.0f, zero = 0.0f;
    const Operand &a = gemm->a, &b = gemm->b;
    int lda = (int)a.row_stride, ldb = (int)b.row_stride, ldc = (int)gemm->c_row_stride;
    // cuBLAS 13.1 reads out of bounds on some cards when members share an operand by a stride of 0.
    if (gemm->members > 1 && a.member_stride > 0 && b.member_stride > 0)
        return TRY(card, cublasSgemmStridedBatched(
                             card->blas, operation(b), operation(a), gemm->n, gemm->m, gemm->k,
                             &one, b.data, ldb, b.member_stride, a.data, lda, a.member_stride,
                             &zero, gemm->c, ldc, gemm->c_member_stride, gemm->members));
    for (int i = 0; i < gemm->members; i++)
        if (!TRY(card,
                 cublasSgemm(card->blas, operation(b), operation(a), gemm->n, gemm->m, gemm->k,
                             &one, b.data + i * b.member_stride, ldb, a.data + i * a.member_stride,
                             lda, &zero, gemm->c + i * gemm->c_member_stride, ldc)))
            return false;
    return true;
}

static __global__ void finish_product(Gemm gemm) {
    int64_t index = thread_index();
    if (index >= (int64_t)gemm.m * gemm.n) return;
    Cell cell = cell_at(index, gemm.n);
    gemm_finish(gemm, blockIdx.y, cell, gemm.c[gemm_place(gemm, blockIdx.y, cell)]);
}

void card_gemm(Device *device, const Gemm *gemm) {
    Card *card = card_of(device);
    CHECK(gemm->members <= MAX_GEMM_MEMBERS);
    if (gemm->m == 0 || gemm->n == 0 || gemm->members == 0 || !card_enter(card)) return;
    if (!suits_cublas(gemm)) {
        card_thin_gemm(card, gemm);
    } else if (multiply(card, gemm) && (gemm->bias || gemm->activation != ACTIVATION_NONE)) {
        dim3 grid(blocks_for((int64_t)gemm->m * gemm->n, BLOCK_THREADS), gemm->members);
        card_ok(card, launch(finish_product, grid, BLOCK_THREADS, card->compute, *gemm),
                "finishing a matrix product");
    }
}
