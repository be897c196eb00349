// What device.h promises about memory, order and failure.
#include <pthread.h>
#include <stdlib.h>

#include "common/base/memory.h"
#include "common/compute/device_arena.h"
#include "learner/parts/fill_kernels.h"
#include "tests/cuda/backend_rig.h"

typedef struct {
    Device *device;
    Arena *arenas[2]; // by MemoryKind
} Backends;

static Backends bench_on(Device *device) {
    return (Backends){device,
                      {device_arena(device, MEMORY_DEVICE), device_arena(device, MEMORY_SHARED)}};
}

static void bench_free(const Backends *bench) {
    device_finish(bench->device);
    for (int i = 0; i < COUNT_OF(bench->arenas); i++) arena_free(bench->arenas[i]);
    bench->device->close(bench->device);
}

static float *floats(const Backends *bench, MemoryKind kind, int count) {
    float *memory = ARENA_ARRAY(bench->arenas[kind], float, count);
    assert_non_null(memory);
    return memory;
}

static float peek(Device *device, const float *from) {
    float value = NAN;
    device->read(device, &value, from, sizeof value);
    return value;
}

TEST(memory_comes_zeroed_and_running_out_is_no_failure) {
    Error err;
    Backends bench = bench_on(open_card());
    Device *device = bench.device;
    size_t before = device->memory_free(device);
    assert_null(device->allocate(device, MEMORY_DEVICE, before + 1));
    assert_null(device->allocate(device, MEMORY_SHARED, (size_t)1 << 46));
    assert_ok(device->check(device, &err), err);

    assert_close(peek(device, floats(&bench, MEMORY_DEVICE, 1000) + 999), 0, 0);
    assert_close(floats(&bench, MEMORY_SHARED, 1000)[999], 0, 0);
    assert_true(device->memory_free(device) <= before - 4000);
    void *nothing = device->allocate(device, MEMORY_DEVICE, 0);
    assert_non_null(nothing);
    device->release(device, MEMORY_DEVICE, nothing);
    bench_free(&bench);
}

TEST(a_write_and_a_read_may_be_larger_than_any_staging_buffer) {
    enum { COUNT = DEVICE_UPLOAD_BYTES / sizeof(float) + 3 };
    Backends bench = bench_on(open_card());
    float *sent = NEW_ARRAY(float, COUNT);
    for (int i = 0; i < COUNT; i++) sent[i] = (float)i;
    for (MemoryKind kind = MEMORY_DEVICE; kind <= MEMORY_SHARED; kind++) {
        float *there = floats(&bench, kind, COUNT), *back = NEW_ARRAY(float, COUNT);
        bench.device->write(bench.device, there, sent, COUNT * sizeof(float));
        bench.device->read(bench.device, back, there, COUNT * sizeof(float));
        assert_memory_equal(back, sent, COUNT * sizeof(float));
        free(back);
    }
    free(sent);
    bench_free(&bench);
}

TEST(each_upload_reaches_its_own_readers_and_the_host_never_waits) {
    enum { UPLOADS = 7 };
    Backends bench = bench_on(open_card());
    Device *device = bench.device;
    float *sent = floats(&bench, MEMORY_SHARED, UPLOADS),
          *got = floats(&bench, MEMORY_SHARED, UPLOADS);
    int64_t waits = emulator_counts().host_waits;
    for (int i = 0; i < UPLOADS; i++) {
        sent[i] = (float)(i + 1);
        device->sum_rows(device, &got[i], device->upload(device, &sent[i], sizeof(float)), 1, 1);
    }
    assert_int_equal(emulator_counts().host_waits, waits);
    device_finish(device);
    assert_memory_equal(got, sent, UPLOADS * sizeof(float));
    bench_free(&bench);
}

TEST(a_download_follows_earlier_work_and_holds_up_no_later_work) {
    enum { DOWNLOADS = 2 * DEVICE_MARKS };
    Backends bench = bench_on(open_card());
    Device *device = bench.device;
    float *there = floats(&bench, MEMORY_DEVICE, DOWNLOADS),
          *here = floats(&bench, MEMORY_SHARED, DOWNLOADS);
    Mark marks[DOWNLOADS];
    int64_t waits = emulator_counts().host_waits;
    for (int i = 0; i < DOWNLOADS; i++) {
        fill_floats(device, 1, (FillFloats){&there[i], (float)(i + 1)});
        marks[i] = device->download(device, &here[i], &there[i], sizeof(float));
    }
    assert_int_equal(emulator_counts().host_waits, waits);
    device->wait(device, marks[0]); // which is forgotten by now
    assert_close(here[0], 1, 0);

    device_finish(device);
    if (emulator_settings()->order == ORDER_LAGGING) {
        assert_close(here[DOWNLOADS - 1], 0, 0);
        assert_false(device->reached(device, marks[DOWNLOADS - 1]));
    }
    while (!device->reached(device, marks[DOWNLOADS - 1])) continue;
    for (int i = 0; i < DOWNLOADS; i++) assert_close(here[i], i + 1, 0);
    bench_free(&bench);
}

TEST(a_wait_covers_the_work_before_its_mark_and_no_more) {
    Backends bench = bench_on(open_card());
    Device *device = bench.device;
    float *value = floats(&bench, MEMORY_SHARED, 1);
    bool is_lazy = emulator_settings()->order != ORDER_EAGER;
    Mark marks[3];
    for (int i = 0; i < COUNT_OF(marks); i++) {
        fill_floats(device, 1, (FillFloats){value, (float)(i + 1)});
        marks[i] = device->mark(device);
    }
    assert_int_equal(device->reached(device, marks[0]), !is_lazy);
    device->wait(device, marks[1]);
    assert_close(*value, is_lazy ? 2 : 3, 0);
    assert_true(device->reached(device, marks[0]));

    while (!device->reached(device, marks[2])) continue;
    assert_close(*value, 3, 0);
    assert_false(device->reached(device, marks[2] + 1));
    double first = device->seconds_between(device, marks[0], marks[1]);
    assert_true(first > 0 && device->seconds_between(device, marks[0], marks[2]) > first);
    bench_free(&bench);
}

TEST(a_mark_that_is_forgotten_can_still_be_waited_for) {
    Backends bench = bench_on(open_card());
    Device *device = bench.device;
    float *value = floats(&bench, MEMORY_SHARED, 1);
    fill_floats(device, 1, (FillFloats){value, 5});
    Mark old = device->mark(device);
    for (int i = 0; i < 2 * DEVICE_MARKS; i++) device->mark(device);
    device->wait(device, old);
    assert_close(*value, 5, 0);
    assert_true(device->reached(device, old));
    bench_free(&bench);
}

// Each run turns (a, b) into (b, a + b).
typedef struct {
    Device *device;
    float *pair, *sum;
    int calls;
    const float *watched; // read by another thread in each call, unless NULL
    float seen;
} Fibonacci;

static void *watch(void *context) {
    Fibonacci *f = context;
    f->seen += peek(f->device, f->watched);
    return NULL;
}

static void fibonacci_step(void *context) {
    Fibonacci *f = context;
    f->calls++;
    f->device->sum_rows(f->device, f->sum, f->pair, 2, 1);
    pthread_t watcher;
    if (f->watched)
        CHECK(!pthread_create(&watcher, NULL, watch, f) && !pthread_join(watcher, NULL));
    f->device->copy(f->device, f->pair, f->pair + 1, sizeof(float));
    f->device->copy(f->device, f->pair + 1, f->sum, sizeof(float));
}

static Fibonacci fibonacci_on(const Backends *bench) {
    Fibonacci f = {.device = bench->device,
                   .pair = floats(bench, MEMORY_DEVICE, 2),
                   .sum = floats(bench, MEMORY_DEVICE, 1)};
    f.device->write(f.device, f.pair, (float[]){0, 1}, 2 * sizeof(float));
    return f;
}

TEST(a_graph_is_recorded_once_unless_graphs_are_off) {
    for (int graphs = 0; graphs <= 1; graphs++) {
        Error err;
        Device *device = cuda_open(&(CudaOptions){.graphs = graphs}, &err);
        assert_ok(device, err);
        Backends bench = bench_on(device);
        Fibonacci f = fibonacci_on(&bench);
        DeviceGraph graph = {.body = fibonacci_step, .context = &f};
        EmulatorCounts before = emulator_counts();
        for (int i = 0; i < 10; i++) device->repeat(device, &graph);
        assert_int_equal(f.calls, graphs ? 2 : 10);
        assert_int_equal(emulator_counts().graph_launches - before.graph_launches, graphs ? 9 : 0);
        assert_int_equal(emulator_counts().host_waits, before.host_waits);
        device_finish(device);
        assert_close(peek(device, f.pair), 55, 0);
        bench_free(&bench);
    }
}

TEST(another_thread_reads_during_a_capture_and_waits_for_no_queued_work) {
    Backends bench = bench_on(open_card());
    Device *device = bench.device;
    Fibonacci f = fibonacci_on(&bench);
    float *watched = floats(&bench, MEMORY_DEVICE, 1);
    device->write(device, watched, &(float){21}, sizeof(float));
    f.watched = watched;
    DeviceGraph graph = {.body = fibonacci_step, .context = &f};
    for (int i = 0; i < 10; i++) device->repeat(device, &graph);
    assert_close(f.seen, 2 * 21, 0);
    if (emulator_settings()->order == ORDER_NEWEST) assert_close(peek(device, f.pair), 0, 0);
    device_finish(device);
    assert_close(peek(device, f.pair), 55, 0);
    bench_free(&bench);
}

static void launch_unknown_kernel(void *device) {
    static const Kernel unknown = {.name = "never_compiled"};
    ((Device *)device)->launch(device, &unknown, 1, 1, NULL);
}

TEST(the_first_failure_is_named_and_later_operations_do_nothing) {
    Backends bench = bench_on(open_card());
    Device *device = bench.device;
    float *value = floats(&bench, MEMORY_SHARED, 1);
    device->repeat(device, &(DeviceGraph){.body = launch_unknown_kernel, .context = device});
    fill_floats(device, 1, (FillFloats){value, 1});
    assert_true(device->reached(device, device->mark(device)));
    assert_int_equal(emulator_counts().kernel_launches, 0);
    assert_null(device->allocate(device, MEMORY_DEVICE, 1));

    Error err;
    assert_false(device->check(device, &err));
    assert_contains(err.text, "cuda:0 failed in never_compiled: the back end has no such kernel");
    bench_free(&bench);
}

TEST(a_fault_on_the_card_ends_every_wait_and_is_reported) {
    Device *device = open_card();
    float *one = device->allocate(device, MEMORY_DEVICE, sizeof(float));
    fill_floats(device, 2, (FillFloats){one, 1});
    device_finish(device);
    Error err;
    assert_false(device->check(device, &err));
    assert_contains(err.text, "cudaErrorIllegalAddress");

    emulator_reset();
    assert_false(device->check(device, &err));
    device->release(device, MEMORY_DEVICE, one);
    device->close(device);
}

TEST(two_cards_can_be_driven_in_turn) {
    emulator_settings()->cards = 2;
    Error err;
    Device *second = cuda_open(&(CudaOptions){.card = 1, .graphs = true}, &err);
    assert_ok(second, err);
    Backends benches[] = {bench_on(open_card()), bench_on(second)};
    Fibonacci f[] = {fibonacci_on(&benches[0]), fibonacci_on(&benches[1])};
    for (int i = 0; i < 20; i++) fibonacci_step(&f[i % 2]);
    for (int i = 0; i < 2; i++) {
        device_finish(f[i].device);
        assert_close(peek(f[i].device, f[i].pair), 55, 0);
        bench_free(&benches[i]);
    }
}

// Small whole numbers, whose sums are exact in any order.
static float *whole_numbers(const Backends *bench, int count) {
    float *x = floats(bench, MEMORY_SHARED, count);
    for (int i = 0; i < count; i++) x[i] = (float)((i * 2654435761u >> 20) % 7) - 3;
    return x;
}

static void check_shared_operand(const Backends *bench, int m, int n, int k) {
    Gemm gemm = {
        .m = m,
        .n = n,
        .k = k,
        .ensemble_size = 2,
        .a = {whole_numbers(bench, m * k), .row_stride = k, .ensemble_stride = 0},
        .b = {whole_numbers(bench, 2 * k * n), .row_stride = n, .ensemble_stride = (int64_t)k * n},
        .c = floats(bench, MEMORY_SHARED, 2 * m * n),
        .c_row_stride = n,
        .c_ensemble_stride = (int64_t)m * n};
    bench->device->gemm(bench->device, &gemm);
    device_finish(bench->device);
    for (int at = 0; at < 2 * m * n; at++) {
        int ensemble_index = at / (m * n), row = at / n % m, column = at % n;
        float want = 0;
        for (int i = 0; i < k; i++)
            want += gemm.a.data[row * k + i] * gemm.b.data[(ensemble_index * k + i) * n + column];
        assert_close(gemm.c[at], want, 0);
    }
}

TEST(cublas_gets_no_stride_of_zero_and_no_vector) {
    Backends bench = bench_on(open_card());
    int64_t calls = emulator_counts().cublas_calls;
    check_shared_operand(&bench, 3, 1, 5000);
    check_shared_operand(&bench, 1, 20, 300);
    check_shared_operand(&bench, 20, 20, 1);
    assert_int_equal(emulator_counts().cublas_calls, calls);
    check_shared_operand(&bench, 5, 12, 20);
    assert_int_equal(emulator_counts().cublas_calls, calls + 2);
    bench_free(&bench);
}

int main(void) {
    struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_comes_zeroed_and_running_out_is_no_failure),
        cmocka_unit_test(a_write_and_a_read_may_be_larger_than_any_staging_buffer),
        cmocka_unit_test(each_upload_reaches_its_own_readers_and_the_host_never_waits),
        cmocka_unit_test(a_download_follows_earlier_work_and_holds_up_no_later_work),
        cmocka_unit_test(a_wait_covers_the_work_before_its_mark_and_no_more),
        cmocka_unit_test(a_mark_that_is_forgotten_can_still_be_waited_for),
        cmocka_unit_test(a_graph_is_recorded_once_unless_graphs_are_off),
        cmocka_unit_test(another_thread_reads_during_a_capture_and_waits_for_no_queued_work),
        cmocka_unit_test(the_first_failure_is_named_and_later_operations_do_nothing),
        cmocka_unit_test(a_fault_on_the_card_ends_every_wait_and_is_reported),
        cmocka_unit_test(two_cards_can_be_driven_in_turn),
        cmocka_unit_test(cublas_gets_no_stride_of_zero_and_no_vector),
    };
    return RUN_IN_EACH_ORDER(tests);
}
