#include "tools/bench/bench.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/compute/cpu/cpu.h"
#include "common/compute/device_arena.h"
#include "tools/bench/timing.h"

typedef struct {
    int batch, inputs, outputs;
} LayerShape;

static const LayerShape shapes[] = {
    {1, 11, 256},    {64, 4, 64},     {64, 64, 64},    {256, 64, 64},
    {256, 256, 256}, {1000, 11, 256}, {32, 3136, 512}, {4096, 128, 128},
};

typedef enum { FORWARD, INPUT_GRADIENT, WEIGHT_GRADIENT, PASS_COUNT } GemmPass;

static const char *const pass_names[PASS_COUNT] = {"forward", "input gradient", "weight gradient"};

// From the CBLAS standard. OpenBLAS is loaded at run time, so that building does not need it.
enum { BLAS_ROW_MAJOR = 101, BLAS_PLAIN = 111, BLAS_TRANSPOSED = 112 };
typedef void Sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha,
                   const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                   int c_stride);

typedef struct {
    void *library; // NULL if it is not installed
    Sgemm *sgemm;
    char *(*core_name)(void);
    char *(*configuration)(void);
    void (*set_threads)(int threads);
} Blas;

typedef struct {
    Device *device;
    Blas blas;
    Gemm gemm;                   // the one being timed
    double log_ours, log_theirs; // sums of the logarithms of the speeds so far
} GemmBench;

static void blas_close(Blas *blas) {
    if (blas->library) (void)dlclose(blas->library);
    *blas = (Blas){0};
}

static void blas_open(Blas *blas) {
    blas->library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    if (!blas->library) return;
    blas->sgemm = (Sgemm *)dlsym(blas->library, "cblas_sgemm");
    blas->core_name = (char *(*)(void))dlsym(blas->library, "openblas_get_corename");
    blas->configuration = (char *(*)(void))dlsym(blas->library, "openblas_get_config");
    blas->set_threads = (void (*)(int))dlsym(blas->library, "openblas_set_num_threads");
    if (blas->sgemm && blas->core_name && blas->configuration && blas->set_threads)
        blas->set_threads(1);
    else
        blas_close(blas);
}

// The widest instructions that one of OpenBLAS's sets of kernels uses.
static Isa isa_of_core(const char *core) {
    static const struct {
        const char *core;
        Isa isa;
    } cores[] = {{"Haswell", ISA_AVX2},
                 {"Zen", ISA_AVX2},
                 {"SkylakeX", ISA_AVX512},
                 {"Cooperlake", ISA_AVX512},
                 {"SapphireRapids", ISA_AVX512}};
    for (int i = 0; i < COUNT_OF(cores); i++)
        if (strcasecmp(core, cores[i].core) == 0) return cores[i].isa;
    return ISA_PORTABLE;
}

static bool set_variable(const char *name, const char *value, Error *err) {
    return setenv(name, value, 1) == 0 || failure(err, "cannot set %s", name);
}

// On a processor newer than itself, OpenBLAS falls back on kernels for a very old one. Beating
// those would mean nothing, so it is loaded again and told which to use.
static bool blas_prepare(Blas *blas, Isa isa, Error *err) {
    if (!set_variable("OPENBLAS_NUM_THREADS", "1", err)) return false;
    blas_open(blas);
    if (blas->library && isa != ISA_PORTABLE && isa_of_core(blas->core_name()) != isa) {
        const char *core = isa == ISA_AVX512 ? "SkylakeX" : "Haswell";
        printf("OpenBLAS chose its %s kernels; setting OPENBLAS_CORETYPE=%s to match our %s.\n",
               blas->core_name(), core, cpu_isa_name(isa));
        blas_close(blas);
        if (!set_variable("OPENBLAS_CORETYPE", core, err)) return false;
        blas_open(blas);
    }
    if (blas->library)
        printf("Beside %s kernels of %s.\n", blas->core_name(), blas->configuration());
    else
        printf("To compare with OpenBLAS, install it: sudo apt-get install libopenblas0\n");
    return true;
}

static void run_ours(void *context) {
    GemmBench *bench = context;
    bench->device->gemm(bench->device, &bench->gemm);
}

static void run_theirs(void *context) {
    const GemmBench *bench = context;
    const Gemm *g = &bench->gemm;
    bench->blas.sgemm(BLAS_ROW_MAJOR, g->a.transposed ? BLAS_TRANSPOSED : BLAS_PLAIN,
                      g->b.transposed ? BLAS_TRANSPOSED : BLAS_PLAIN, g->m, g->n, g->k, 1.0f,
                      g->a.data, (int)g->a.row_stride, g->b.data, (int)g->b.row_stride, 0.0f, g->c,
                      (int)g->c_row_stride);
}

// With weights stored [inputs, outputs], the passes are y = x w, dx = dy w' and dw = x' dy.
static Gemm gemm_for(LayerShape shape, GemmPass pass) {
    int batch = shape.batch, in = shape.inputs, out = shape.outputs;
    Gemm gemm = {.m = batch, .n = out, .k = in};
    if (pass == INPUT_GRADIENT) gemm = (Gemm){.m = batch, .n = in, .k = out, .b.transposed = true};
    if (pass == WEIGHT_GRADIENT) gemm = (Gemm){.m = in, .n = out, .k = batch, .a.transposed = true};
    gemm.ensemble_size = 1;
    gemm.a.row_stride = gemm.a.transposed ? gemm.m : gemm.k;
    gemm.b.row_stride = gemm.b.transposed ? gemm.k : gemm.n;
    gemm.c_row_stride = gemm.n;
    return gemm;
}

static float *random_matrix(Arena *arena, int rows, int columns, uint64_t key) {
    int64_t count = (int64_t)rows * columns;
    float *matrix = ARENA_ARRAY(arena, float, count);
    for (int64_t i = 0; matrix && i < count; i++)
        matrix[i] = rng_uniform(rng_split(key, (uint64_t)i)) - 0.5f;
    return matrix;
}

static void print_speeds(const GemmBench *bench, const char *shape, const char *pass, double ours,
                         double theirs) {
    printf("%-18s %-16s %8.1f", shape, pass, ours);
    if (bench->blas.library) printf(" %9.1f %6.2f", theirs, ours / theirs);
    printf("\n");
}

static void time_gemm(GemmBench *bench, LayerShape shape, GemmPass pass) {
    Contender contenders[] = {{run_ours, bench, 0}, {run_theirs, bench, INFINITY}};
    timing_compare(contenders, bench->blas.library ? 2 : 1);
    double gigaflop = 2e-9 * shape.batch * shape.inputs * shape.outputs;
    double ours = gigaflop / contenders[0].seconds, theirs = gigaflop / contenders[1].seconds;
    bench->log_ours += log(ours);
    bench->log_theirs += log(theirs);
    char name[32];
    text_format(name, sizeof name, "%d x %d x %d", shape.batch, shape.inputs, shape.outputs);
    print_speeds(bench, name, pass_names[pass], ours, theirs);
}

static bool measure(GemmBench *bench, LayerShape shape, GemmPass pass, Error *err) {
    Arena *arena = device_arena(bench->device, MEMORY_DEVICE);
    Gemm *gemm = &bench->gemm;
    *gemm = gemm_for(shape, pass);
    gemm->a.data = random_matrix(arena, gemm->m, gemm->k, 1);
    gemm->b.data = random_matrix(arena, gemm->k, gemm->n, 2);
    gemm->c = random_matrix(arena, gemm->m, gemm->n, 3);
    bool fits = arena_ok(arena);
    if (fits) time_gemm(bench, shape, pass);
    arena_free(arena);
    return fits || failure(err, "not enough memory for the matrices");
}

static bool print_table(GemmBench *bench, Error *err) {
    printf("\n%-18s %-16s %8s%s\n", "batch x in x out", "pass", "Rondo",
           bench->blas.library ? "  OpenBLAS  ratio" : "");
    for (int i = 0; i < COUNT_OF(shapes); i++)
        for (GemmPass pass = FORWARD; pass < PASS_COUNT; pass++)
            if (!measure(bench, shapes[i], pass, err)) return false;
    int count = COUNT_OF(shapes) * PASS_COUNT;
    print_speeds(bench, "geometric mean", "", exp(bench->log_ours / count),
                 exp(bench->log_theirs / count));
    return true;
}

bool bench_gemm(Error *err) {
    Isa isa;
    if (!cpu_choose_isa(&isa, err)) return false;
    GemmBench bench = {.device = cpu_open(isa, 1, err)};
    if (!bench.device) return false;
    printf("Matrix products in GFLOP/s (%s), with no bias or activation; packing is timed.\n",
           bench.device->details);
    bool ok = blas_prepare(&bench.blas, isa, err) && print_table(&bench, err);
    blas_close(&bench.blas);
    bench.device->close(bench.device);
    return ok;
}
