// Every product is compared bit for bit with the definition in cpu.h, and with OpenBLAS.
#include <cblas.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "tests/support/testing.h"

enum { MAX_THREADS = 3 };

// Fills every gap. As an input it would spoil any sum that used it; in c it must survive.
#define GUARD_BITS 0x7fc0beefu

typedef enum { PLAIN, A_TRANSPOSED, B_TRANSPOSED, FORM_COUNT } Form;

typedef struct {
    int m, k, n;
    Form form;
} Size;

// Floats that end where a forbidden page begins. Sanitizers do not see into vector instructions,
// but this way a load or a store past the end is a crash.
typedef struct {
    float *data;
    int64_t count;
    void *mapping;
    size_t mapped_bytes;
} Fenced;

typedef struct {
    Gemm gemm;
    Fenced a, b, c, bias, gate;
    float *expected; // like c
} Case;

static Device *devices[ISA_COUNT][MAX_THREADS];
static uint64_t draws;

static int draw(int count) { return (int)rng_below(rng_split(1, draws++), (uint32_t)count); }
static float draw_value(void) { return 2 * rng_uniform(rng_split(2, draws++)) - 1; }

static void fill_with_guards(float *data, int64_t count) {
    for (int64_t i = 0; i < count; i++) data[i] = fmath_from_bits(GUARD_BITS);
}

static Fenced fenced_new(int64_t count) {
    int64_t page = sysconf(_SC_PAGESIZE), open_bytes = round_up(count * 4, page);
    size_t bytes = (size_t)(open_bytes + page);
    char *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(mapping != MAP_FAILED);
    assert_int_equal(mprotect(mapping + open_bytes, (size_t)page, PROT_NONE), 0);
    Fenced fenced = {(float *)(mapping + open_bytes) - count, count, mapping, bytes};
    fill_with_guards(fenced.data, count);
    return fenced;
}

// Dense matrices have no gaps. Others have gaps after their rows, and their ensemble members follow
// one another or interleave.
static Operand draw_layout(int rows, int columns, int ensemble_size, bool dense) {
    int64_t width = columns + (dense ? 0 : draw(20));
    if (!dense && draw(2))
        return (Operand){.row_stride = width * ensemble_size, .ensemble_stride = width};
    return (Operand){.row_stride = width, .ensemble_stride = width * rows + (dense ? 0 : draw(5))};
}

static Fenced draw_matrices(Operand layout, int rows, int columns, int ensemble_size) {
    Fenced x = fenced_new((ensemble_size - 1) * layout.ensemble_stride +
                          (rows - 1) * layout.row_stride + columns);
    for (int ensemble_index = 0; ensemble_index < ensemble_size; ensemble_index++)
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < columns; j++)
                x.data[ensemble_index * layout.ensemble_stride + i * layout.row_stride + j] =
                    draw_value();
    return x;
}

static Operand draw_operand(Fenced *storage, int rows, int columns, int ensemble_size,
                            bool transposed, bool dense) {
    int stored_rows = transposed ? columns : rows, stored_columns = transposed ? rows : columns;
    Operand operand = draw_layout(stored_rows, stored_columns, ensemble_size, dense);
    if (!dense && draw(4) == 0) operand.ensemble_stride = 0; // shared by all ensemble members
    *storage = draw_matrices(operand, stored_rows, stored_columns, ensemble_size);
    operand.data = storage->data;
    operand.transposed = transposed;
    return operand;
}

static Case draw_case(Size size, int ensemble_size, bool dense) {
    Case test = {.gemm = {.m = size.m, .n = size.n, .k = size.k, .ensemble_size = ensemble_size}};
    Gemm *g = &test.gemm;
    g->a = draw_operand(&test.a, g->m, g->k, ensemble_size, size.form == A_TRANSPOSED, dense);
    g->b = draw_operand(&test.b, g->k, g->n, ensemble_size, size.form == B_TRANSPOSED, dense);
    Operand c = draw_layout(g->m, g->n, ensemble_size, dense);
    g->c_row_stride = c.row_stride;
    g->c_ensemble_stride = c.ensemble_stride;
    test.gate = draw_matrices(c, g->m, g->n, ensemble_size);
    test.bias = draw_matrices((Operand){0}, 1, ensemble_size * g->n, 1);
    enum { GUARDS_BEFORE = 16 };
    test.c = fenced_new(GUARDS_BEFORE + test.gate.count);
    test.expected = NEW_ARRAY(float, test.c.count);
    g->c = test.c.data + GUARDS_BEFORE;
    g->bias = draw(2) ? test.bias.data : NULL;
    g->gate = draw(2) ? test.gate.data : NULL;
    g->activation = (Activation)draw(ACTIVATION_TANH + 1);
    return test;
}

static void case_free(Case *test) {
    const Fenced *all[] = {&test->a, &test->b, &test->c, &test->bias, &test->gate};
    for (int i = 0; i < COUNT_OF(all); i++)
        assert_int_equal(munmap(all[i]->mapping, all[i]->mapped_bytes), 0);
    free(test->expected);
}

static float element(const Operand *x, int ensemble_index, int row, int column) {
    const float *data = x->data + ensemble_index * x->ensemble_stride;
    return x->transposed ? data[column * x->row_stride + row] : data[row * x->row_stride + column];
}

static float one_chain(const Gemm *g, int ensemble_index, int i, int j, float sum) {
    for (int p = 0; p < g->k; p++)
        sum = fmaf(element(&g->a, ensemble_index, i, p), element(&g->b, ensemble_index, p, j), sum);
    return sum;
}

static float sixteen_chains(const Gemm *g, int ensemble_index, int i, int j) {
    float s[16] = {0}, t[4];
    for (int p = 0; p < g->k; p++)
        s[p % 16] = fmaf(element(&g->a, ensemble_index, i, p), element(&g->b, ensemble_index, p, j),
                         s[p % 16]);
    for (int p = g->k; p % 16; p++) s[p % 16] += 0.0f;
    for (int q = 0; q < 4; q++) t[q] = (s[q] + s[q + 4]) + (s[q + 8] + s[q + 12]);
    return (t[0] + t[2]) + (t[1] + t[3]);
}

static void define_product(float *c, const Gemm *g, int ensemble_index) {
    bool narrow = g->n <= 12 && g->k >= 64 && g->k <= 2048 && !g->a.transposed;
    for (int i = 0; i < g->m; i++)
        for (int j = 0; j < g->n; j++) {
            float bias = g->bias ? g->bias[ensemble_index * g->n + j] : 0.0f;
            float sum = narrow ? sixteen_chains(g, ensemble_index, i, j) + bias
                               : one_chain(g, ensemble_index, i, j, bias);
            int64_t at = ensemble_index * g->c_ensemble_stride + i * g->c_row_stride + j;
            c[at] = g->gate ? activate_backward(g->activation, g->gate[at], sum)
                            : activate(g->activation, sum);
        }
}

static void expect_definition(Case *test) {
    fill_with_guards(test->expected, test->c.count);
    for (int ensemble_index = 0; ensemble_index < test->gemm.ensemble_size; ensemble_index++)
        define_product(test->expected + (test->gemm.c - test->c.data), &test->gemm, ensemble_index);
}

static void run_case(Case *test, Device *device) {
    fill_with_guards(test->c.data, test->c.count);
    device->gemm(device, &test->gemm);
}

static void assert_expected_bits(Case *test, Device *device) {
    const Gemm *g = &test->gemm;
    run_case(test, device);
    for (int64_t i = 0; i < test->c.count; i++)
        if (fmath_bits(test->c.data[i]) != fmath_bits(test->expected[i]))
            fail_msg("%s: %d of %d x %d x %d, transposed %d %d: float %d is %.9g, not %.9g",
                     device->details, g->ensemble_size, g->m, g->k, g->n, g->a.transposed,
                     g->b.transposed, (int)i, test->c.data[i], test->expected[i]);
}

static void check_on_every_isa(Case *test) {
    expect_definition(test);
    for (Isa isa = ISA_PORTABLE; isa <= cpu_best_isa(); isa++)
        assert_expected_bits(test, devices[isa][draw(MAX_THREADS)]);
}

static void check_size(Size size, int ensemble_size, bool dense) {
    Case test = draw_case(size, ensemble_size, dense);
    check_on_every_isa(&test);
    case_free(&test);
}

// Mostly small, and often at or beside a whole number of vectors.
static int draw_extent(void) {
    int kind = draw(4);
    return kind == 0   ? 1 + draw(7)
           : kind == 1 ? 16 * (1 + draw(5)) - 1 + draw(3)
                       : 1 + draw(kind == 2 ? 20 : 90);
}

static Size draw_size(void) {
    Size size;
    size.m = draw_extent();
    size.k = draw_extent();
    size.n = draw_extent();
    size.form = (Form)draw(FORM_COUNT);
    return size;
}

TEST(a_worked_example) {
    const float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, -1, 0, 2, 1, -3}, bias[] = {0.5f, 7};
    float c[4];
    Gemm gemm = {.m = 2,
                 .n = 2,
                 .k = 3,
                 .ensemble_size = 1,
                 .a = {.data = a, .row_stride = 3},
                 .b = {.data = b, .row_stride = 2},
                 .c = c,
                 .c_row_stride = 2,
                 .bias = bias,
                 .activation = ACTIVATION_RELU};
    Device *device = devices[cpu_best_isa()][0];
    device->gemm(device, &gemm);
    assert_memory_equal(c, ((float[]){4.5f, 1, 10.5f, 0}), sizeof c);
}

TEST(every_shape_of_tile_follows_the_definition) {
    for (int m = 1; m <= 7; m++)
        for (int n = 1; n <= 66; n++)
            check_size((Size){m, 1 + draw(36), n, (Form)((m + n) % FORM_COUNT)}, 1, false);
}

TEST(random_products_follow_the_definition) {
    for (int attempt = 0; attempt < 300; attempt++) {
        Size size = draw_size();
        int ensemble_size = 1 + draw(3);
        check_size(size, ensemble_size, draw(3) == 0);
    }
}

TEST(narrow_products_and_their_neighbours_follow_the_definition) {
    for (int n = 1; n <= 13; n++)
        for (int k = 63; k <= 80; k++)
            check_size((Size){1 + draw(10), k, n, draw(2) ? PLAIN : B_TRANSPOSED}, 2, draw(2));
    for (Form form = PLAIN; form < FORM_COUNT; form++)
        for (int k = 2047; k <= 2049; k++) check_size((Size){5, k, 12, form}, 1, false);
}

// An actor's batch may be of any size, and every size takes its own way through the tiles.
TEST(a_row_has_the_same_bits_in_any_batch) {
    static const Size sizes[] = {{70, 256, 3, PLAIN}, {70, 11, 256, PLAIN}, {70, 90, 18, PLAIN}};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        Case test = draw_case(sizes[i], 1, true);
        expect_definition(&test);
        const float *whole = test.expected + (test.gemm.c - test.c.data);
        for (Isa isa = ISA_PORTABLE; isa <= cpu_best_isa(); isa++)
            for (test.gemm.m = 1; test.gemm.m <= sizes[i].m; test.gemm.m++) {
                run_case(&test, devices[isa][0]);
                assert_memory_equal(test.gemm.c, whole, sizeof(float) * test.gemm.m * sizes[i].n);
            }
        case_free(&test);
    }
}

TEST(chains_survive_blocking) {
    static const Size sizes[] = {
        {7, 1100, 70, PLAIN},          // several blocks of k, and a partial strip
        {8, 70, 600, PLAIN},           // several panels
        {64, 8, 512, PLAIN},           // packed for its stride
        {13, 20000, 16, A_TRANSPOSED}, // looks ahead in both operands
        {6, 1000, 576, PLAIN},         // looks ahead, with several panels
        {70, 1100, 3, A_TRANSPOSED},   // flipped, with several blocks of k
        {130, 2100, 8, PLAIN},         // flipped in several parts
        {15, 140, 530, B_TRANSPOSED},  // flipped to spare transposing b
        {3, 700, 40, B_TRANSPOSED},    // transposed in the registers
        {256, 70, 130, A_TRANSPOSED},  // a's rows compete for cache sets
    };
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        check_size(sizes[i], 1, true);
        check_size(sizes[i], 1, false);
    }
}

// These are large enough to be shared. The plain loop would be slow on them, so one thread's
// result stands in for it.
TEST(threads_change_no_bit) {
    static const struct {
        Size size;
        int ensemble_size;
    } cases[] = {{{333, 200, 199, PLAIN}, 1},        {{70, 300, 650, B_TRANSPOSED}, 1},
                 {{130, 400, 131, A_TRANSPOSED}, 2}, {{100, 128, 100, PLAIN}, 11},
                 {{1101, 1000, 12, PLAIN}, 1}, // narrow
                 {{66, 2000, 129, PLAIN}, 1}}; // not narrow, though its last slice is
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Case test = draw_case(cases[i].size, cases[i].ensemble_size, false);
        run_case(&test, devices[cpu_best_isa()][0]);
        memcpy(test.expected, test.c.data, (size_t)test.c.count * sizeof(float));
        for (Isa isa = i == 0 ? ISA_PORTABLE : cpu_best_isa(); isa <= cpu_best_isa(); isa++)
            for (int threads = 2; threads <= MAX_THREADS; threads++)
                assert_expected_bits(&test, devices[isa][threads - 1]);
        case_free(&test);
    }
}

// The sums are NaN, -0, infinite or subnormal, and the gates are NaN or zero.
TEST(special_values_pass_as_in_the_definition) {
    const float specials[] = {NAN, -0.0f, INFINITY, -INFINITY, 0x1p-140f, -0x1p-140f, 0.0f};
    for (int attempt = 0; attempt < 4; attempt++) {
        int n = attempt % 2 ? 3 : 70;
        Case test = draw_case((Size){35, 1, n, PLAIN}, 1, true);
        for (int i = 0; i < 35; i++) test.a.data[i] = specials[i % COUNT_OF(specials)];
        for (int j = 0; j < n; j++) test.b.data[j] = 1, test.bias.data[j] = -0.0f;
        for (int i = 0; i < 35 * n; i += 2) test.gate.data[i] = specials[draw(COUNT_OF(specials))];
        test.gemm.bias = test.bias.data;
        test.gemm.gate = attempt < 2 ? NULL : test.gate.data;
        test.gemm.activation = ACTIVATION_RELU;
        check_on_every_isa(&test);
        if (!test.gemm.gate) assert_true(isnan(test.gemm.c[0]));
        case_free(&test);
    }
}

static void assert_close_to_openblas(const Gemm *g, int ensemble_index) {
    float *theirs = NEW_ARRAY(float, g->m * g->n);
    cblas_sgemm(CblasRowMajor, g->a.transposed ? CblasTrans : CblasNoTrans,
                g->b.transposed ? CblasTrans : CblasNoTrans, g->m, g->n, g->k, 1,
                g->a.data + ensemble_index * g->a.ensemble_stride, (int)g->a.row_stride,
                g->b.data + ensemble_index * g->b.ensemble_stride, (int)g->b.row_stride, 0, theirs,
                g->n);
    for (int i = 0; i < g->m; i++)
        for (int j = 0; j < g->n; j++)
            assert_close(g->c[ensemble_index * g->c_ensemble_stride + i * g->c_row_stride + j],
                         theirs[i * g->n + j] + (g->bias ? g->bias[ensemble_index * g->n + j] : 0),
                         1e-4);
    free(theirs);
}

TEST(products_match_openblas) {
    openblas_set_num_threads(1);
    for (int attempt = 0; attempt < 100; attempt++) {
        Size size = attempt < FORM_COUNT ? (Size){200, 300, 250, (Form)attempt} : draw_size();
        Case test = draw_case(size, 1 + draw(2), false);
        test.gemm.activation = ACTIVATION_NONE;
        run_case(&test, devices[cpu_best_isa()][attempt % MAX_THREADS]);
        for (int ensemble_index = 0; ensemble_index < test.gemm.ensemble_size; ensemble_index++)
            assert_close_to_openblas(&test.gemm, ensemble_index);
        case_free(&test);
    }
}

static int open_devices(void **state) {
    (void)state;
    Error err;
    for (Isa isa = ISA_PORTABLE; isa <= cpu_best_isa(); isa++)
        for (int i = 0; i < MAX_THREADS; i++)
            assert_ok(devices[isa][i] = cpu_open(isa, i + 1, &err), err);
    return 0;
}

static int close_devices(void **state) {
    (void)state;
    for (Isa isa = ISA_PORTABLE; isa <= cpu_best_isa(); isa++)
        for (int i = 0; i < MAX_THREADS; i++) devices[isa][i]->close(devices[isa][i]);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worked_example),
        cmocka_unit_test(every_shape_of_tile_follows_the_definition),
        cmocka_unit_test(random_products_follow_the_definition),
        cmocka_unit_test(narrow_products_and_their_neighbours_follow_the_definition),
        cmocka_unit_test(a_row_has_the_same_bits_in_any_batch),
        cmocka_unit_test(chains_survive_blocking),
        cmocka_unit_test(threads_change_no_bit),
        cmocka_unit_test(special_values_pass_as_in_the_definition),
        cmocka_unit_test(products_match_openblas),
    };
    return cmocka_run_group_tests(tests, open_devices, close_devices);
}
