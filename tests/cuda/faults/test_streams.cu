// Faults of order, and broken rules of capture. A fault of order has no name: it shows as a wrong
// number under some order of the streams, which is why other tests try them all.
#include <thread>

#include "tests/cuda/faults/bench.cuh"

using Program = float(Bench &bench, bool planted);

static void assert_exposed_by(StreamOrder exposing, Program *program, float right) {
    for (StreamOrder order : ALL_ORDERS) {
        Bench bench(order);
        assert_true(program(bench, false) == right);
        bench.expect(false, "");
    }
    Bench bench(exposing);
    assert_false(program(bench, true) == right);
}

static float use_an_upload(Bench &bench, bool planted) {
    float *sum = bench.uploaded({1}), *landing = bench.uploaded({0}), *host = bench.pinned(1);
    *host = 2;
    OK(cudaEventRecord(bench.event, bench.main)); // an old operation at the head of the queue
    OK(Bench::copy(landing, host, 1, bench.side));
    if (!planted) bench.order(bench.side, bench.main);
    OK(launch(add, 1, 1, bench.main, sum, landing));
    return bench.value_at(sum);
}

TEST(a_missing_event_wait_before_a_read) { assert_exposed_by(ORDER_LAGGING, use_an_upload, 3); }

static float overwrite_an_input(Bench &bench, bool planted) {
    float *sum = bench.uploaded({1}), *input = bench.uploaded({2});
    OK(cudaEventRecord(bench.event, bench.side)); // an old operation at the head of the queue
    OK(launch(add, 1, 1, bench.main, sum, input));
    if (!planted) bench.order(bench.main, bench.side);
    OK(launch(fill, 1, 1, bench.side, input, 1, 10));
    bench.order(bench.side, bench.main);
    return bench.value_at(sum);
}

TEST(a_missing_event_wait_before_a_write) {
    assert_exposed_by(ORDER_LEADING, overwrite_an_input, 3);
}

static float wait_before_recording(Bench &bench, bool planted) {
    float *x = bench.uploaded({0});
    OK(launch(fill, 1, 1, bench.side, x, 1, 3));
    if (!planted) OK(cudaEventRecord(bench.event, bench.side));
    OK(cudaStreamWaitEvent(bench.main, bench.event, 0));
    OK(cudaEventRecord(bench.event, bench.side));
    return bench.value_at(x);
}

TEST(a_wait_that_precedes_its_record) { assert_exposed_by(ORDER_NEWEST, wait_before_recording, 3); }

static float upload_twice(Bench &bench, bool planted) {
    float *sum = bench.uploaded({0}), *landing = bench.device(1), *host = bench.pinned(1);
    for (float value : {1.0f, 2.0f}) {
        if (!planted) OK(cudaEventSynchronize(bench.event));
        *host = value;
        OK(Bench::copy(landing, host, 1, bench.main));
        OK(cudaEventRecord(bench.event, bench.main));
        OK(launch(add, 1, 1, bench.main, sum, landing));
    }
    return bench.value_at(sum);
}

TEST(a_pinned_buffer_reused_early) {
    assert_exposed_by(ORDER_OLDEST, upload_twice, 3);
    assert_exposed_by(ORDER_NEWEST, upload_twice, 3);
}

static float read_a_result(Bench &bench, bool planted) {
    float *host = bench.pinned(1);
    OK(Bench::copy(host, bench.uploaded({3}), 1, bench.main));
    if (!planted) OK(cudaStreamSynchronize(bench.main));
    return *host;
}

TEST(a_result_read_before_it_arrives) { assert_exposed_by(ORDER_OLDEST, read_a_result, 3); }

static float start_from_zero(Bench &bench, bool planted) {
    float *sum = bench.device(1);
    if (!planted) OK(cudaMemsetAsync(sum, 0, sizeof *sum, bench.main));
    OK(launch(add, 1, 1, bench.main, sum, bench.uploaded({3})));
    return bench.value_at(sum);
}

TEST(memory_that_is_never_zeroed) { assert_exposed_by(ORDER_EAGER, start_from_zero, 3); }

static __global__ void add_step(float *sum, int step) { *sum += (float)step; }
static __global__ void add_next_step(float *sum, float *step) { *sum += ++*step; }

static float sum_three_steps(Bench &bench, bool planted) {
    float *sum = bench.uploaded({0}), *device_step = bench.uploaded({0});
    int step = 1;
    bench.begin_capture();
    OK(planted ? launch(add_step, 1, 1, bench.main, sum, step)
               : launch(add_next_step, 1, 1, bench.main, sum, device_step));
    OK(bench.end_capture());
    for (; step <= 3; step++) bench.replay();
    return bench.value_at(sum);
}

TEST(a_changing_scalar_frozen_in_a_graph) {
    for (StreamOrder order : ALL_ORDERS) assert_exposed_by(order, sum_three_steps, 6);
}

static float fork_in_a_graph(Bench &bench, bool planted) {
    float *sum = bench.uploaded({1}), *x = bench.uploaded({0});
    bench.begin_capture();
    bench.order(bench.main, bench.side);
    OK(launch(fill, 1, 1, bench.side, x, 1, 2));
    if (!planted) bench.order(bench.side, bench.main);
    OK(launch(add, 1, 1, bench.main, sum, x));
    bench.order(bench.side, bench.main);
    OK(bench.end_capture());
    bench.replay();
    return bench.value_at(sum);
}

TEST(a_missing_edge_in_a_graph) { assert_exposed_by(ORDER_NEWEST, fork_in_a_graph, 3); }

static void expect_broken_capture(Bench &bench, bool planted, const char *words) {
    assert_int_equal(bench.end_capture(),
                     planted ? cudaErrorStreamCaptureInvalidated : cudaSuccess);
    bench.expect(planted, words);
}

FAULT_TEST(a_sync_during_capture) {
    float *x = bench.device(1);
    bench.begin_capture();
    OK(launch(fill, 1, 1, bench.main, x, 1, 7));
    if (planted)
        assert_int_equal(cudaStreamSynchronize(bench.main), cudaErrorStreamCaptureUnsupported);
    expect_broken_capture(bench, planted, "cudaStreamSynchronize during capture");
    assert_true(std::isnan(bench.value_at(x))); // captured work does not run
}

FAULT_TEST(an_allocation_during_capture) {
    void *memory;
    bench.begin_capture();
    if (planted) assert_int_equal(cudaMalloc(&memory, 4), cudaErrorStreamCaptureUnsupported);
    expect_broken_capture(bench, planted, "allocating memory during capture");
}

FAULT_TEST(a_pageable_copy_during_capture) {
    float pageable = 1, *from = planted ? &pageable : bench.pinned(1), *to = bench.device(1);
    bench.begin_capture();
    assert_int_equal(Bench::copy(to, from, 1, bench.main) != cudaSuccess, planted);
    expect_broken_capture(bench, planted, "pageable");
}

FAULT_TEST(a_wait_for_work_outside_the_capture) {
    OK(cudaEventRecord(bench.event, bench.side));
    if (planted) bench.begin_capture();
    assert_int_equal(cudaStreamWaitEvent(bench.main, bench.event, 0),
                     planted ? cudaErrorStreamCaptureIsolation : cudaSuccess);
    if (!planted) bench.begin_capture();
    expect_broken_capture(bench, planted, "from outside");
}

FAULT_TEST(a_query_of_a_captured_event) {
    bench.begin_capture();
    OK(cudaEventRecord(bench.event, bench.main));
    if (planted) assert_int_equal(cudaEventQuery(bench.event), cudaErrorCapturedEvent);
    expect_broken_capture(bench, planted, "recorded in a capture");
}

FAULT_TEST(a_branch_that_never_joins) {
    float *x = bench.device(1);
    bench.begin_capture();
    bench.order(bench.main, bench.side);
    OK(launch(fill, 1, 1, bench.side, x, 1, 7));
    if (!planted) bench.order(bench.side, bench.main);
    assert_int_equal(bench.end_capture(), planted ? cudaErrorStreamCaptureUnjoined : cudaSuccess);
    bench.expect(planted, "never joins");
}

FAULT_TEST(another_thread_waits_during_a_global_capture) {
    float *x = bench.uploaded({3}), *host = bench.pinned(1);
    bench.begin_capture(planted ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeThreadLocal);
    std::thread([&] {
        if (Bench::copy(host, x, 1, bench.side) == cudaSuccess)
            (void)cudaStreamSynchronize(bench.side);
    }).join();
    expect_broken_capture(bench, planted, "cudaStreamSynchronize during capture");
    if (!planted) assert_true(*host == 3);
}

FAULT_TEST(another_thread_forgets_to_choose_the_card) {
    cudaStream_t stream;
    emulator_settings()->cards = 2;
    OK(cudaSetDevice(1));
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    std::thread([&] {
        if (!planted) (void)cudaSetDevice(1);
        (void)cudaStreamSynchronize(stream);
    }).join();
    OK(cudaStreamDestroy(stream));
    OK(cudaSetDevice(0));
    bench.expect(planted, "another card");
}

FAULT_TEST(the_default_stream) {
    (void)launch(fill, 1, 1, planted ? nullptr : bench.main, bench.device(1), 1, 7);
    bench.expect(planted, "default stream");
}

FAULT_TEST(a_copy_out_of_bounds) {
    (void)Bench::copy(bench.device(4), bench.pinned(8), 4 + planted, bench.main);
    bench.expect(planted, "20 bytes is out of bounds");
}

TEST(pageable_memory_may_be_reused_at_once) {
    Bench bench;
    float *x = bench.device(1), value = 3;
    OK(Bench::copy(x, &value, 1, bench.main));
    value = 4;
    assert_true(bench.value_at(x) == 3);
}

TEST(polling_is_refused_at_first_and_then_succeeds) {
    Bench bench;
    float *host = bench.pinned(1);
    OK(launch(fill, 1, 1, bench.main, host, 1, 7));
    OK(cudaEventRecord(bench.event, bench.main));
    int refusals = 0;
    while (cudaEventQuery(bench.event) == cudaErrorNotReady && refusals < 100) refusals++;
    assert_true(refusals > 0 && *host == 7);
    assert_int_equal(emulator_counts().host_waits, 0);
}

TEST(two_host_threads_run_kernels_at_once) {
    Bench bench(ORDER_OLDEST);
    float *ones = bench.uploaded({1, 1}), *sums = bench.uploaded({0, 0});
    auto count_up = [=](cudaStream_t stream, float *sum) {
        for (int i = 0; i < 500; i++)
            if (launch(add, 1, 1, stream, sum, ones) || cudaStreamSynchronize(stream)) return;
    };
    std::thread other(count_up, bench.side, sums + 1);
    count_up(bench.main, sums);
    other.join();
    assert_true(bench.value_at(sums) == 500 && bench.value_at(sums + 1) == 500);
}

TEST(calls_are_counted) {
    int64_t live_before = emulator_live_objects();
    {
        Bench bench;
        float *x = bench.device(2);
        bench.begin_capture();
        OK(launch(fill, 1, 1, bench.main, x, 1, 7));
        OK(Bench::copy(x + 1, x, 1, bench.main));
        OK(bench.end_capture());
        for (int i = 0; i < 3; i++) bench.replay();
        OK(cudaStreamSynchronize(bench.main));
        EmulatorCounts counts = emulator_counts();
        assert_true(counts.graph_launches == 3 && counts.kernel_launches == 1);
        assert_true(counts.copies == 1 && counts.host_waits == 1);
        assert_int_equal(counts.allocations, 6); // 2 streams, an event, x, and a graph in 2 forms
        assert_int_equal(emulator_live_objects(), live_before + 5);
    }
    assert_int_equal(emulator_live_objects(), live_before);
}

TEST(memory_runs_out) {
    Bench bench;
    size_t left, total;
    OK(cudaMemGetInfo(&left, &total));
    emulator_settings()->memory = total - left + 1000;
    bench.device<char>(600);
    void *more;
    assert_int_equal(cudaMalloc(&more, 401), cudaErrorMemoryAllocation);
    assert_int_equal(cudaGetLastError(), cudaErrorMemoryAllocation);
    OK(cudaGetLastError());
    bench.device<char>(400);
}

TEST(the_environment_describes_the_machine) {
    const struct {
        const char *name, *value;
        cudaError_t status;
        int count;
    } machines[] = {{"EMULATED_CUDA_DRIVER", "0", cudaErrorInsufficientDriver, -1},
                    {"EMULATED_CUDA_DRIVER", "11080", cudaErrorInsufficientDriver, -1},
                    {"EMULATED_CUDA_CARDS", "0", cudaErrorNoDevice, -1},
                    {"EMULATED_CUDA_CARDS", "3", cudaSuccess, 3}};
    for (const auto &machine : machines) {
        OK(setenv(machine.name, machine.value, 1));
        emulator_reset();
        OK(unsetenv(machine.name));
        int count = -1;
        assert_int_equal(cudaGetDeviceCount(&count), machine.status);
        assert_int_equal(count, machine.count);
    }
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_event_wait_before_a_read),
        cmocka_unit_test(a_missing_event_wait_before_a_write),
        cmocka_unit_test(a_wait_that_precedes_its_record),
        cmocka_unit_test(a_pinned_buffer_reused_early),
        cmocka_unit_test(a_result_read_before_it_arrives),
        cmocka_unit_test(memory_that_is_never_zeroed),
        cmocka_unit_test(a_changing_scalar_frozen_in_a_graph),
        cmocka_unit_test(a_missing_edge_in_a_graph),
        cmocka_unit_test(a_sync_during_capture),
        cmocka_unit_test(an_allocation_during_capture),
        cmocka_unit_test(a_pageable_copy_during_capture),
        cmocka_unit_test(a_wait_for_work_outside_the_capture),
        cmocka_unit_test(a_query_of_a_captured_event),
        cmocka_unit_test(a_branch_that_never_joins),
        cmocka_unit_test(another_thread_waits_during_a_global_capture),
        cmocka_unit_test(another_thread_forgets_to_choose_the_card),
        cmocka_unit_test(the_default_stream),
        cmocka_unit_test(a_copy_out_of_bounds),
        cmocka_unit_test(pageable_memory_may_be_reused_at_once),
        cmocka_unit_test(polling_is_refused_at_first_and_then_succeeds),
        cmocka_unit_test(two_host_threads_run_kernels_at_once),
        cmocka_unit_test(calls_are_counted),
        cmocka_unit_test(memory_runs_out),
        cmocka_unit_test(the_environment_describes_the_machine),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
