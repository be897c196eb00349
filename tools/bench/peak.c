#include "tools/bench/bench.h"

#include <math.h>
#include <stdio.h>

#include "common/base/host.h"
#include "common/compute/cpu/cpu.h"
#include "common/compute/cpu/pool.h"
#include "common/compute/kernel.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// Twelve chains hide the latency of a multiply-add, and fit in the 16 registers of AVX2.
enum { CHAINS = 12, STEPS = 16000, TASKS_PER_THREAD = 32 };

// Turns take about a millisecond, so that some are undisturbed even on a busy machine.
#define SECONDS 0.3

// Each step is x * 1 + 1, with ones that the compiler cannot see. So a chain counts its own steps.
#define FMA_LOOP(name, target, Vector, multiply_add)                             \
    target static void name(const void *one, int task, int worker) {             \
        (void)task, (void)worker;                                                \
        Vector ones = (Vector){0} + *(const float *)one, x[CHAINS];              \
        for (int i = 0; i < CHAINS; i++) x[i] = ones * (float)i;                 \
        for (int step = 0; step < STEPS; step++) {                               \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) x[i] =     \
                multiply_add(x[i], ones, ones);                                  \
        }                                                                        \
        for (int i = 0; i < CHAINS; i++)                                         \
            for (size_t lane = 0; lane < sizeof(Vector) / sizeof(float); lane++) \
                CHECK(x[i][lane] == (float)(STEPS + i));                         \
    }

typedef float Quad __attribute__((vector_size(4 * sizeof(float))));

static inline Quad quad_multiply_add(Quad a, Quad b, Quad c) {
    for (int lane = 0; lane < 4; lane++) c[lane] = fmaf(a[lane], b[lane], c[lane]);
    return c;
}

FMA_LOOP(loop_portable, , Quad, quad_multiply_add)
#if defined(__x86_64__)
FMA_LOOP(loop_avx2, TARGET_AVX2, __m256, _mm256_fmadd_ps)
FMA_LOOP(loop_avx512, TARGET_AVX512, __m512, _mm512_fmadd_ps)
#endif

typedef struct {
    PoolTask *run;
    int lanes;
} Loop;

static const Loop loops[] = {
    [ISA_PORTABLE] = {loop_portable, 4},
#if defined(__x86_64__)
    [ISA_AVX2] = {loop_avx2, 8},
    [ISA_AVX512] = {loop_avx512, 16},
#endif
};

static bool print_peak(Loop loop, int threads, Error *err) {
    Pool *pool = pool_new(threads, err);
    if (!pool) return false;
    static const float one = 1;
    int tasks = threads * TASKS_PER_THREAD;
    double best = INFINITY, end = host_seconds() + SECONDS;
    do {
        double start = host_seconds();
        pool_run(pool, loop.run, &one, tasks);
        best = fmin(best, host_seconds() - start);
    } while (host_seconds() < end);
    pool_free(pool);
    printf("%-8d %8.1f\n", threads, 2e-9 * tasks * STEPS * CHAINS * loop.lanes / best);
    return true;
}

bool bench_peak(Error *err) {
    Isa isa;
    if (!cpu_choose_isa(&isa, err)) return false;
    printf("Fused multiply-adds on registers (%s), at their fastest.\n\n%-8s %8s\n",
           cpu_isa_name(isa), "threads", "GFLOP/s");
    int cores = host_cores();
    return print_peak(loops[isa], 1, err) && (cores == 1 || print_peak(loops[isa], cores, err));
}
