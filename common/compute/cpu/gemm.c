#include "common/compute/cpu/gemm.h"

#include "common/compute/kernel.h"

size_t gemm_scratch_bytes(void) { return 64; }

HD void multiply_row(const Gemm *g, int64_t e, int64_t i) {
    int64_t at = e * g->c_member_stride + i * g->c_row_stride, ld = g->b.row_stride;
    float *restrict c = g->c + at;
    const float *a = g->a.data + e * g->a.member_stride, *b = g->b.data + e * g->b.member_stride;
    for (int j = 0; j < g->n; j++) c[j] = g->bias ? g->bias[e * g->n + j] : 0;
    for (int p = 0; p < g->k; p++) {
        float x = g->a.transposed ? a[p * g->a.row_stride + i] : a[i * g->a.row_stride + p];
        for (int j = 0; j < g->n; j++)
            c[j] = fmaf(x, g->b.transposed ? b[j * ld + p] : b[p * ld + j], c[j]);
    }
    for (int j = 0; j < g->n; j++)
        c[j] = g->gate ? activate_backward(g->activation, g->gate[at + j], c[j])
                       : activate(g->activation, c[j]);
}

TARGET_AVX2 static void row_avx2(const Gemm *g, int e, int i) { multiply_row(g, e, i); }
static void row_portable(const Gemm *g, int e, int i) { multiply_row(g, e, i); }

void gemm_run(const Gemm *gemm, Isa isa, Pool *pool, GemmScratch *scratch) {
    (void)pool, (void)scratch;
    for (int e = 0; e < gemm->members; e++)
        for (int i = 0; i < gemm->m; i++) (isa ? row_avx2 : row_portable)(gemm, e, i);
}
