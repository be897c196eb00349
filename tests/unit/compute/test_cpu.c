// The CPU's device table, apart from the matrix product.
#include <stdlib.h>

#include "common/base/finite.h"
#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/compute/kernel.h"
#include "tests/support/testing.h"

// Both kernels add to their output, so that a row which runs twice is noticed.
typedef struct {
    float *y;
    const float *x;
} AddTanh;

HD void add_tanh_row(const AddTanh *k, int i) { k->y[i] += fmath_tanh(k->x[i]); }
KERNEL(add_tanh, AddTanh)

typedef struct {
    int *cells;
    int columns;
} Number;

HD void number_cell(const Number *k, int row, int column) {
    k->cells[row * k->columns + column] += row * k->columns + column + 1;
}
GRID_KERNEL(number, Number)

static Device *open_cpu(Isa isa, int threads) {
    Error err;
    Device *device = cpu_open(isa, threads, &err);
    assert_ok(device, err);
    return device;
}

static void on_every_device(void (*check)(Device *device)) {
    for (Isa isa = ISA_PORTABLE; isa <= cpu_best_isa(); isa++)
        for (int threads = 1; threads <= 3; threads++) {
            Device *device = open_cpu(isa, threads);
            check(device);
            device->close(device);
        }
}

static float *random_floats(int count) {
    float *x = NEW_ARRAY(float, count);
    for (int i = 0; i < count; i++) x[i] = 4 * rng_uniform(rng_split(1, (uint64_t)i)) - 2;
    return x;
}

static void check_row_kernel(Device *device) {
    const int counts[] = {0, 1, 37, 270001}; // the last is shared among threads
    for (int i = 0; i < COUNT_OF(counts); i++) {
        int rows = counts[i], wrong = 0;
        float *x = random_floats(rows), *y = NEW_ARRAY(float, rows + 1);
        add_tanh(device, rows, (AddTanh){y, x});
        for (int row = 0; row < rows; row++) wrong += y[row] != fmath_tanh(x[row]);
        assert_int_equal(wrong, 0);
        assert_int_equal(fmath_bits(y[rows]), 0);
        free(x);
        free(y);
    }
}

static void check_grid_kernel(Device *device) {
    const int sizes[][2] = {{3, 0}, {5, 19}, {1001, 301}, {3, 100000}};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        int rows = sizes[i][0], columns = sizes[i][1], count = rows * columns, wrong = 0;
        int *cells = NEW_ARRAY(int, count + 1);
        number(device, rows, columns, (Number){cells, columns});
        for (int cell = 0; cell < count; cell++) wrong += cells[cell] != cell + 1;
        assert_int_equal(wrong, 0);
        assert_int_equal(cells[count], 0);
        free(cells);
    }
}

static void check_sum_rows(Device *device) {
    for (int columns = 1; columns <= 160; columns++) {
        int rows = columns % 50 == 0 ? 700 : columns * 7 % 40; // the tall ones are shared
        float *x = random_floats(rows * columns), *out = random_floats(columns + 1);
        float guard = out[columns];
        device->sum_rows(device, out, x, rows, columns);
        for (int column = 0; column < columns; column++) {
            float sum = 0;
            for (int row = 0; row < rows; row++) sum += x[row * columns + column];
            assert_int_equal(fmath_bits(out[column]), fmath_bits(sum));
        }
        assert_true(out[columns] == guard);
        free(x);
        free(out);
    }
}

static void check_sum_squares(Device *device) {
    const int counts[] = {0, 1, 63, 64, 65, 1000, 16384, 100003};
    Device *plainest = open_cpu(ISA_PORTABLE, 1);
    for (int i = 0; i < COUNT_OF(counts); i++) {
        float *x = random_floats(counts[i]), got = NAN, same = NAN;
        double exact = 0;
        for (int j = 0; j < counts[i]; j++) exact += (double)x[j] * x[j];
        device->sum_squares(device, &got, x, counts[i]);
        plainest->sum_squares(plainest, &same, x, counts[i]);
        assert_close(got, exact, 5e-7);
        assert_int_equal(fmath_bits(got), fmath_bits(same));
        free(x);
    }
    plainest->close(plainest);
}

// Each branch multiplies by a transposed matrix, which takes a thread's working space, and then
// launches a kernel that would otherwise be shared.
enum { SIDE = 200, AREA = SIDE * SIDE };

typedef struct {
    Device *device;
    const float *x;
    float *products[2], *results[2];
} Branches;

static void give_branch(const Branches *b, int i) {
    Gemm gemm = {.m = SIDE,
                 .n = SIDE,
                 .k = SIDE,
                 .ensemble_size = 1,
                 .a = {b->x, .row_stride = SIDE},
                 .b = {b->x + (i + 1L) * AREA, .row_stride = SIDE, .transposed = true},
                 .c = b->products[i],
                 .c_row_stride = SIDE};
    b->device->gemm(b->device, &gemm);
    add_tanh(b->device, AREA, (AddTanh){b->results[i], b->products[i]});
}

static void give_first(void *context) { give_branch(context, 0); }
static void give_second(void *context) { give_branch(context, 1); }

static void check_fork(Device *device) {
    float *x = random_floats(3 * AREA), *space = NEW_ARRAY(float, 6L * AREA);
    Branches in_turn = {device, x, {space, space + AREA}, {space + 2L * AREA, space + 3L * AREA}};
    Branches forked = {device, x, {space, space + AREA}, {space + 4L * AREA, space + 5L * AREA}};
    const int64_t sizes[] = {1, 1 << 24, 1LL << 40}; // too small to fork, right, and too large
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        give_first(&in_turn);
        give_second(&in_turn);
        device_fork(device, &(Fork){{give_first, give_second}, &forked, sizes[i]});
        assert_memory_equal(in_turn.results[0], forked.results[0], sizeof(float) * 2 * AREA);
    }
    free(x);
    free(space);
}

TEST(a_fork_gives_what_its_branches_give_in_turn) { on_every_device(check_fork); }
TEST(row_kernels_run_each_row_once) { on_every_device(check_row_kernel); }
TEST(grid_kernels_run_each_cell_once) { on_every_device(check_grid_kernel); }
TEST(rows_are_summed_in_order) { on_every_device(check_sum_rows); }
TEST(sums_of_squares_are_accurate_and_the_same_everywhere) { on_every_device(check_sum_squares); }

TEST(memory_is_zeroed_aligned_and_copied) {
    Device *device = open_cpu(ISA_PORTABLE, 1);
    const char text[] = "weights";
    char back[sizeof text] = "", zeros[sizeof text] = "";
    char *own = device->allocate(device, MEMORY_DEVICE, sizeof text);
    char *shared = device->allocate(device, MEMORY_SHARED, sizeof text);
    assert_int_equal(((uintptr_t)own | (uintptr_t)shared) % 64, 0);
    assert_memory_equal(own, zeros, sizeof text);
    device->write(device, own, text, sizeof text);
    device->copy(device, shared, own, sizeof text);
    device->read(device, back, shared, sizeof text);
    assert_string_equal(back, text);
    assert_ptr_equal(device->upload(device, text, sizeof text), text);
    assert_true(device->memory_free(device) > 0);
    device->release(device, MEMORY_DEVICE, own);
    device->release(device, MEMORY_SHARED, shared);
    device->close(device);
}

TEST(marks_remember_their_times) {
    Device *device = open_cpu(ISA_PORTABLE, 1);
    for (int i = 0; i < DEVICE_MARKS + 3; i++) device_finish(device);
    double start = host_seconds();
    Mark first = device->mark(device), last = first;
    host_sleep(0.002);
    for (int i = 1; i < DEVICE_MARKS; i++) last = device->mark(device);
    double elapsed = host_seconds() - start, between = device->seconds_between(device, first, last);
    assert_true(device->reached(device, first) && device->reached(device, last));
    assert_true(between > 0.001 && between <= elapsed);
    device->close(device);
}

static void count_run(void *context) { ++*(int *)context; }

TEST(a_graph_runs_at_each_repeat) {
    Device *device = open_cpu(ISA_PORTABLE, 2);
    int runs = 0;
    DeviceGraph graph = {.body = count_run, .context = &runs};
    for (int i = 0; i < 3; i++) device->repeat(device, &graph);
    assert_int_equal(runs, 3);
    assert_string_equal(device->name, "cpu");
    assert_string_equal(device->details, "portable, 2 threads");
    device->close(device);
}

static bool choose_with(const char *value, Isa *isa, Error *err) {
    assert_int_equal(value ? setenv("RONDO_ISA", value, 1) : unsetenv("RONDO_ISA"), 0);
    return cpu_choose_isa(isa, err);
}

TEST(rondo_isa_chooses_what_the_processor_has) {
    const char *const names[ISA_COUNT] = {"portable", "avx2", "avx512"};
    Isa isa;
    Error err;
    assert_true(choose_with(NULL, &isa, &err) && isa == cpu_best_isa());
    assert_true(choose_with("", &isa, &err) && isa == cpu_best_isa());
    for (Isa wanted = ISA_PORTABLE; wanted < ISA_COUNT; wanted++) {
        bool chosen = choose_with(names[wanted], &isa, &err);
        assert_int_equal(chosen, wanted <= cpu_best_isa());
        if (chosen) {
            assert_int_equal(isa, wanted);
        } else {
            assert_int_equal(err.status, EXIT_BAD_INPUT);
            assert_contains(err.text, "the best that this processor has");
        }
    }
}

TEST(an_unknown_rondo_isa_is_bad_input) {
    Isa isa;
    Error err;
    assert_false(choose_with("sse\n9", &isa, &err));
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_string_equal(err.text, "RONDO_ISA is \"sse?9\"; it must be portable, avx2 or avx512");
}

TEST(a_large_copy_is_whole_and_stops_at_its_end) {
    enum { COUNT = 400001 };
    static int from[COUNT + 1], to[COUNT + 1];
    for (int i = 0; i <= COUNT; i++) from[i] = i + 1;
    Error err;
    Device *device = cpu_open(cpu_best_isa(), 3, &err);
    device->copy(device, to, from, COUNT * sizeof(int));
    assert_memory_equal(to, from, COUNT * sizeof(int));
    assert_int_equal(to[COUNT], 0);
    device->close(device);
}

TEST(an_infinity_is_found_at_any_place) {
    for (int count = 1; count < 40; count++)
        for (int at = 0; at <= count; at++) {
            float x[40] = {0};
            x[at] = INFINITY;
            assert_int_equal(all_finite(x, count), at == count);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_copy_is_whole_and_stops_at_its_end),
        cmocka_unit_test(an_infinity_is_found_at_any_place),
        cmocka_unit_test(row_kernels_run_each_row_once),
        cmocka_unit_test(grid_kernels_run_each_cell_once),
        cmocka_unit_test(a_fork_gives_what_its_branches_give_in_turn),
        cmocka_unit_test(rows_are_summed_in_order),
        cmocka_unit_test(sums_of_squares_are_accurate_and_the_same_everywhere),
        cmocka_unit_test(memory_is_zeroed_aligned_and_copied),
        cmocka_unit_test(marks_remember_their_times),
        cmocka_unit_test(a_graph_runs_at_each_repeat),
        cmocka_unit_test(rondo_isa_chooses_what_the_processor_has),
        cmocka_unit_test(an_unknown_rondo_isa_is_bad_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
