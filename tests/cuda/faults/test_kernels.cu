// Faults inside kernels. The emulator names each of them.
#include <csignal>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cuda/emulator/kernels.h"
#include "tests/cuda/faults/bench.cuh"

enum { THREADS = 96 };

static std::vector<float> counting(int count) {
    std::vector<float> values(count);
    for (int i = 0; i < count; i++) values[i] = (float)i;
    return values;
}

FAULT_TEST(a_write_out_of_bounds) {
    float *x = bench.device(100);
    OK(launch(fill, 2, 64, bench.main, x, planted ? 101 : 100, 7));
    bench.expect(planted, "out of bounds: a write of 4 bytes at offset 400 of 400 bytes of device "
                          "memory, in thread (36, 0, 0) of block (1, 0, 0)");
    if (!planted) assert_true(bench.value_at(x + 99) == 7);
}

FAULT_TEST(a_read_before_the_start) {
    float *sum = bench.device(64), *x = bench.device(64);
    OK(launch(add, 1, 64, bench.main, sum, x - planted));
    bench.expect(planted, "out of bounds: a read of 4 bytes at offset -4 ");
}

FAULT_TEST(a_use_after_free) {
    float *x;
    OK(cudaMalloc(&x, sizeof *x));
    if (planted) OK(cudaFree(x));
    OK(launch(fill, 1, 1, bench.main, x, 1, 7));
    bench.expect(planted, "out of bounds");
    if (!planted) OK(cudaFree(x));
}

FAULT_TEST(a_host_pointer_in_a_kernel) {
    std::vector<float> pageable(4);
    float *x = planted ? pageable.data() : bench.pinned(4);
    OK(launch(fill, 1, 4, bench.main, x, 4, 7));
    bench.expect(planted, "a host pointer");
    assert_true(x[3] == (planted ? 0 : 7));
}

FAULT_TEST(a_pointer_to_the_hosts_stack) {
    float local = 1;
    OK(launch(add, 1, 1, bench.main, bench.device(1), planted ? &local : bench.device(1)));
    bench.expect(planted, "a host pointer: a read");
}

static __global__ void copy_bytes(float *to, const float *from, size_t bytes) {
    memcpy(to, from, bytes);
}

FAULT_TEST(a_memcpy_out_of_bounds) {
    OK(launch(copy_bytes, 1, 1, bench.main, bench.device(200), bench.device(300), 800 + planted));
    bench.expect(planted, "out of bounds: a write of 801 bytes");
}

static __global__ void reverse(float *x, bool has_barrier) {
    __shared__ float values[THREADS];
    values[threadIdx.x] = 0;
    __syncthreads();
    values[threadIdx.x] = x[blockIdx.x * THREADS + threadIdx.x];
    if (has_barrier) __syncthreads();
    x[blockIdx.x * THREADS + threadIdx.x] = values[THREADS - 1 - threadIdx.x];
}

FAULT_TEST(a_missing_barrier) {
    float *x = bench.uploaded(counting(2 * THREADS));
    OK(launch(reverse, 2, THREADS, bench.main, x, !planted));
    bench.expect(planted, "a race with another thread: a write of 4 bytes at shared memory");
    if (!planted) assert_true(bench.value_at(x + THREADS) == 2 * THREADS - 1);
}

static __global__ void meet(unsigned comers) {
    if (threadIdx.x < comers) __syncthreads();
}

FAULT_TEST(a_barrier_that_some_threads_skip) {
    OK(launch(meet, 1, THREADS, bench.main, THREADS - planted));
    bench.expect(planted, "only 95 of 96 threads");
}

static __global__ void broadcast(float *out, unsigned writing_blocks, int slot) {
    __shared__ float slots[2];
    if (threadIdx.x == 0 && blockIdx.x < writing_blocks) slots[slot] = 5;
    __syncthreads();
    out[blockIdx.x * blockDim.x + threadIdx.x] = slots[slot];
}

FAULT_TEST(shared_memory_left_by_another_block) {
    OK(launch(broadcast, 2, 4, bench.main, bench.device(8), 2 - planted, 0));
    bench.expect(planted, "uninitialised shared memory");
}

FAULT_TEST(an_index_past_a_shared_array) {
    OK(launch(broadcast, 1, 4, bench.main, bench.device(4), 1, 1 + planted));
    bench.expect(planted, "index is out of bounds");
}

FAULT_TEST(blocks_that_add_to_one_place) {
    OK(launch(add, 1 + planted, 1, bench.main, bench.device(1), bench.device(1)));
    bench.expect(planted, "a race");
}

FAULT_TEST(a_race_after_billions_of_threads) {
    float *sum = bench.device(64), *x = bench.device(64);
    emulator::running.phase = UINT32_MAX / 2;
    OK(launch(fill, 1, 64, bench.main, sum, 64, 0));
    OK(launch(add, 1 + planted, 64, bench.main, sum, x));
    bench.expect(planted, "a race");
    assert_in_range(emulator::running.phase, 1, 1000); // the stamps began again
}

static __global__ void mark_bytes(uint8_t *x, int threads_per_byte) {
    x[threadIdx.x / threads_per_byte] = 1;
}

FAULT_TEST(threads_that_write_one_byte) {
    OK(launch(mark_bytes, 1, 8, bench.main, bench.device<uint8_t>(8), 1 + planted));
    bench.expect(planted, "a race");
}

static __global__ void last_thread_scales(float *out, float *scale, bool writes_back) {
    float value = out[threadIdx.x] = *scale;
    if (writes_back && threadIdx.x == blockDim.x - 1) *scale = 2 * value;
}

FAULT_TEST(a_write_to_what_other_threads_read) {
    OK(launch(last_thread_scales, 1, 8, bench.main, bench.device(8), bench.device(1), planted));
    bench.expect(planted, "a race with another thread: a write");
}

static __global__ void copy_four(float4 *to, const float4 *from) { *to = *from; }

FAULT_TEST(a_misaligned_vector) {
    float *x = bench.device(16);
    OK(launch(copy_four, 1, 1, bench.main, (float4 *)x, (float4 *)(x + (planted ? 6 : 8))));
    bench.expect(planted, "misaligned access at offset 24");
}

static __global__ void sum_warps(float *down, float *across, const float *x, unsigned count) {
    if (threadIdx.x >= count) return;
    float a = x[threadIdx.x], b = a;
    for (int step = 16; step > 0; step /= 2) {
        a += __shfl_down_sync(~0u, a, step);
        b += __shfl_xor_sync(~0u, b, step);
    }
    down[threadIdx.x] = __shfl_sync(~0u, a, 0);
    across[threadIdx.x] = b;
}

FAULT_TEST(a_shuffle_after_lanes_have_returned) {
    float *down = bench.device(THREADS), *across = bench.device(THREADS);
    float *x = bench.uploaded(counting(THREADS));
    OK(launch(sum_warps, 1, THREADS, bench.main, down, across, x, planted ? 60 : 64));
    bench.expect(planted, "absent lane 28");
    for (int i = 0; i < 64 && !planted; i++) {
        assert_true(bench.value_at(down + i) == (i < 32 ? 496 : 1520));
        assert_true(bench.value_at(across + i) == (i < 32 ? 496 : 1520));
    }
}

// Each sum has eight terms of x times 1.
static __global__ void multiply_ones(float *out, float x, unsigned lanes, bool rounds) {
    if (threadIdx.x >= lanes) return;
    if (rounds) x = to_tf32(x);
    float c[1][1][4] = {}, a[1][4] = {{x, x, x, x}}, b[1][2] = {{1, 1}};
    warp_mma(c, a, b);
    out[threadIdx.x] = c[0][0][3];
}

FAULT_TEST(an_mma_that_a_lane_skips) {
    float *out = bench.device(32);
    OK(launch(multiply_ones, 1, 32, bench.main, out, 3, 32 - planted, true));
    bench.expect(planted, "only 31 of 32 lanes reach an mma");
    if (!planted) assert_true(bench.value_at(out + 31) == 24);
}

// The operand is half way between two numbers of TF32, and goes away from zero.
FAULT_TEST(an_mma_on_an_operand_that_was_not_rounded) {
    float *out = bench.device(32);
    OK(launch(multiply_ones, 1, 32, bench.main, out, -1 - 0x1p-11f, 32, !planted));
    bench.expect(planted, "not rounded to TF32");
    if (!planted) assert_true(bench.value_at(out) == -8 - 0x1p-7f);
}

FAULT_TEST(too_many_blocks_along_y) {
    cudaError_t status = launch(meet, dim3(1, 65535 + planted), 1, bench.main, 0);
    assert_int_equal(status, planted ? cudaErrorInvalidConfiguration : cudaSuccess);
    bench.expect(planted, "1x65536x1 blocks");
}

static __global__ void write_coordinates(float *x) {
    static const float weights[] = {1, 10, 100};
    unsigned place[] = {blockIdx.x * blockDim.x + threadIdx.x,
                        blockIdx.y * blockDim.y + threadIdx.y,
                        blockIdx.z * blockDim.z + threadIdx.z};
    float sum = 0;
    for (unsigned i = 0; i < gridDim.y; i++) sum += weights[i] * (float)place[i];
    x[(place[2] * 6 + place[1]) * 4 + place[0]] = sum;
}

TEST(grids_have_three_dimensions_and_kernels_may_read_constants) {
    Bench bench;
    float *x = bench.device(4 * 6 * 6);
    OK(launch(write_coordinates, dim3(2, 3, 2), dim3(2, 2, 3), bench.main, x));
    for (int i = 0; i < 4 * 6 * 6; i++)
        assert_int_equal((int)bench.value_at(x + i), i % 4 + i / 4 % 6 * 10 + i / 24 * 100);
}

TEST(a_fault_in_a_kernel_fails_every_later_call) {
    Bench bench;
    float *x = bench.pinned(1);
    *x = 0;
    OK(launch(fill, 1, 1, bench.main, nullptr, 1, 7));
    OK(launch(fill, 1, 1, bench.main, x, 1, 7));
    assert_int_not_equal(cudaStreamSynchronize(bench.main), cudaSuccess);
    assert_int_not_equal(cudaEventRecord(bench.event, bench.side), cudaSuccess);
    assert_true(*x == 0);
}

FAULT_TEST(the_host_reads_device_memory) {
    const volatile float *x = planted ? bench.uploaded({1}) : bench.pinned(1);
    pid_t child = fork();
    if (child == 0) {
        const rlimit no_core = {0, 0};
        if (setrlimit(RLIMIT_CORE, &no_core) != 0 || signal(SIGSEGV, SIG_DFL) == SIG_ERR) _exit(2);
        _exit(!std::isnan(*x));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(planted ? WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV : status == 0);
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_write_out_of_bounds),
        cmocka_unit_test(a_read_before_the_start),
        cmocka_unit_test(a_use_after_free),
        cmocka_unit_test(a_host_pointer_in_a_kernel),
        cmocka_unit_test(a_pointer_to_the_hosts_stack),
        cmocka_unit_test(a_memcpy_out_of_bounds),
        cmocka_unit_test(a_missing_barrier),
        cmocka_unit_test(a_barrier_that_some_threads_skip),
        cmocka_unit_test(shared_memory_left_by_another_block),
        cmocka_unit_test(an_index_past_a_shared_array),
        cmocka_unit_test(blocks_that_add_to_one_place),
        cmocka_unit_test(a_race_after_billions_of_threads),
        cmocka_unit_test(threads_that_write_one_byte),
        cmocka_unit_test(a_write_to_what_other_threads_read),
        cmocka_unit_test(a_misaligned_vector),
        cmocka_unit_test(a_shuffle_after_lanes_have_returned),
        cmocka_unit_test(an_mma_that_a_lane_skips),
        cmocka_unit_test(an_mma_on_an_operand_that_was_not_rounded),
        cmocka_unit_test(too_many_blocks_along_y),
        cmocka_unit_test(grids_have_three_dimensions_and_kernels_may_read_constants),
        cmocka_unit_test(a_fault_in_a_kernel_fails_every_later_call),
        cmocka_unit_test(the_host_reads_device_memory),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
