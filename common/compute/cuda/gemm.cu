// Matrix products by cuBLAS, followed by one kernel for bias, activation and gate. Thin
// products, and those that suit the tensor-core tiles, are handed on.
#include "common/compute/cuda/card.cuh"
#include "common/compute/cuda/vectors.cuh"

// Blocks along y take one ensemble member each.
enum { MAX_GEMM_ENSEMBLE = 65535 };

// A product this thin and this small takes about as long as a launch, so one launch beats two.
enum { THIN_COLUMNS = 8, THIN_DEPTH = 16, THIN_MULTIPLIES = 1 << 24 };

static bool is_leading_dimension(int64_t row_stride, int width) {
    return row_stride >= width && row_stride <= INT32_MAX;
}

// Some releases of cuBLAS refuse products with a vector, so it never gets one.
static bool suits_cublas(const Gemm *gemm) {
    double multiplies = (double)gemm->ensemble_size * gemm->m * gemm->n * gemm->k;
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
    // cuBLAS 13.1 reads out of bounds on some cards when ensemble members share an operand by a
    // stride of 0.
    if (gemm->ensemble_size > 1 && a.ensemble_stride > 0 && b.ensemble_stride > 0)
        return TRY(card, cublasSgemmStridedBatched(
                             card->blas, operation(b), operation(a), gemm->n, gemm->m, gemm->k,
                             &one, b.data, ldb, b.ensemble_stride, a.data, lda, a.ensemble_stride,
                             &zero, gemm->c, ldc, gemm->c_ensemble_stride, gemm->ensemble_size));
    for (int i = 0; i < gemm->ensemble_size; i++)
        if (!TRY(card, cublasSgemm(card->blas, operation(b), operation(a), gemm->n, gemm->m,
                                   gemm->k, &one, b.data + i * b.ensemble_stride, ldb,
                                   a.data + i * a.ensemble_stride, lda, &zero,
                                   gemm->c + i * gemm->c_ensemble_stride, ldc)))
            return false;
    return true;
}

// Sizes count vectors.
struct Finish {
    float *c;
    const float *bias, *gate;
    int64_t row_stride, ensemble_stride;
    int vector;     // its floats
    uint32_t count; // for each ensemble member
    Divisor columns;
    Activation activation;
};

template <int WIDTH> static __global__ void finish_product(Finish f) {
    uint32_t index = thread_index32();
    if (index >= f.count) return;
    auto [row, column] = divide(index, f.columns);
    int64_t ensemble_index = blockIdx.y,
            at = ensemble_index * f.ensemble_stride + row * f.row_stride + column;
    Floats<WIDTH> x = ((const Floats<WIDTH> *)f.c)[at];
    if (f.bias) {
        Floats<WIDTH> bias =
            ((const Floats<WIDTH> *)f.bias)[ensemble_index * f.columns.value + column];
        for (int i = 0; i < WIDTH; i++) x.at[i] += bias.at[i];
    }
    if (f.gate) {
        Floats<WIDTH> gate = ((const Floats<WIDTH> *)f.gate)[at];
        for (int i = 0; i < WIDTH; i++)
            x.at[i] = activate_backward(f.activation, gate.at[i], x.at[i]);
    } else {
        for (int i = 0; i < WIDTH; i++) x.at[i] = activate(f.activation, x.at[i]);
    }
    ((Floats<WIDTH> *)f.c)[at] = x;
}

// A launch takes as many rows as a 32-bit index can count.
void card_finish_gemm(Card *card, const Gemm *gemm) {
    int64_t ensemble_stride = gemm->ensemble_size > 1 ? gemm->c_ensemble_stride : 0;
    int width = vector_width({gemm->n, gemm->c_row_stride, ensemble_stride},
                             {gemm->c, gemm->bias, gemm->gate});
    int64_t columns = gemm->n / width, step = INT32_MAX / columns;
    for (int64_t first = 0; first < gemm->m; first += step) {
        int64_t offset = first * gemm->c_row_stride;
        Finish f = {};
        f.c = gemm->c + offset, f.bias = gemm->bias;
        f.gate = gemm->gate ? gemm->gate + offset : NULL;
        f.row_stride = gemm->c_row_stride / width, f.ensemble_stride = ensemble_stride / width;
        f.vector = width, f.count = MIN(step, gemm->m - first) * columns;
        f.columns = divisor_of(columns);
        f.activation = gemm->activation;
        auto kernel = f.vector == 1 ? finish_product<1> : finish_product<VECTOR_FLOATS>;
        dim3 grid(blocks_for(f.count, BLOCK_THREADS), gemm->ensemble_size);
        card_ok(card, launch(kernel, grid, BLOCK_THREADS, card->compute, f),
                "finishing a matrix product");
    }
}

bool card_gemm_uses_tiles(const Card *card, const Gemm *gemm) {
    return suits_cublas(gemm) && tiles_suit_gemm(card, gemm);
}

void card_gemm(Device *device, const Gemm *gemm) {
    Card *card = card_of(device);
    CHECK(gemm->ensemble_size <= MAX_GEMM_ENSEMBLE);
    if (gemm->m == 0 || gemm->n == 0 || gemm->ensemble_size == 0 || !card_enter(card)) return;
    if (card_gemm_uses_tiles(card, gemm)) {
        tiles_gemm(card, gemm);
    } else if (!suits_cublas(gemm)) {
        card_thin_gemm(card, gemm);
    } else if (multiply(card, gemm) && (gemm->bias || gemm->activation != ACTIVATION_NONE)) {
        card_finish_gemm(card, gemm);
    }
}

static bool is_single_layer(const Gemm *gemm) {
    return gemm->ensemble_size == 1 && gemm->bias && !gemm->gate && !gemm->a.transposed;
}

static bool is_head_of(const Gemm *layer, const Gemm *head) {
    return layer->c && head->a.data == layer->c && head->a.row_stride == layer->c_row_stride &&
           head->m == layer->m && head->k == layer->n && is_single_layer(head) && head->n > 0 &&
           head->n <= THIN_COLUMNS && !suits_cublas(head);
}

void card_merged_gemm(Device *device, const Gemm *gemm) {
    Card *card = card_of(device);
    Gemm *unfinished = &card->held.unfinished;
    if (card->held.count == 0 && is_head_of(unfinished, gemm)) {
        if (card_enter(card)) card_finish_with_head(card, unfinished, gemm);
        *unfinished = {};
        return;
    }
    card_launch_held(card);
    if (!card->merging || !is_single_layer(gemm) || !suits_cublas(gemm) ||
        card_gemm_uses_tiles(card, gemm))
        card_gemm(device, gemm);
    else if (card_enter(card) && multiply(card, gemm))
        *unfinished = *gemm;
}
