// What the emulator's own tests share. Each plants a fault in a small CUDA program, and runs the
// same program without it too.
#pragma once

#include <vector>

extern "C" {
#define _Static_assert static_assert // NOLINT(bugprone-reserved-identifier): C spells it so
#include "tests/support/testing.h"
}

#include "common/compute/cuda/launch.cuh"
#include "tests/cuda/emulator/controls.h"

#define OK(call) assert_int_equal((call), 0)

constexpr StreamOrder ALL_ORDERS[] = {ORDER_EAGER, ORDER_OLDEST, ORDER_NEWEST, ORDER_LAGGING,
                                      ORDER_LEADING};

// A card without faults, two streams, and memory that lasts as long as this does.
class Bench {
  public:
    cudaStream_t main, side;
    cudaEvent_t event;

    explicit Bench(StreamOrder order = ORDER_NEWEST) {
        emulator_reset();
        emulator_settings()->order = order;
        OK(cudaStreamCreateWithFlags(&main, cudaStreamNonBlocking));
        OK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
        OK(cudaEventCreateWithFlags(&event, cudaEventDefault));
    }

    Bench(const Bench &) = delete;

    ~Bench() {
        emulator_reset();
        for (void *memory : on_device) OK(cudaFree(memory));
        for (void *memory : on_host) OK(cudaFreeHost(memory));
        if (graph) OK(cudaGraphExecDestroy(graph));
        OK(cudaEventDestroy(event));
        OK(cudaStreamDestroy(main));
        OK(cudaStreamDestroy(side));
    }

    template <class T = float> T *device(size_t count) {
        OK(cudaMalloc(&on_device.emplace_back(), count * sizeof(T)));
        return (T *)on_device.back();
    }

    float *pinned(size_t count) {
        OK(cudaHostAlloc(&on_host.emplace_back(), count * sizeof(float), cudaHostAllocMapped));
        return (float *)on_host.back();
    }

    float *uploaded(const std::vector<float> &values) {
        float *memory = device(values.size());
        OK(copy(memory, values.data(), values.size(), main));
        OK(cudaStreamSynchronize(main));
        return memory;
    }

    // Once `main` has finished.
    float value_at(const float *address) const {
        float value = 0;
        OK(copy(&value, address, 1, main));
        return value;
    }

    static cudaError_t copy(float *to, const float *from, size_t count, cudaStream_t stream) {
        return cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDefault, stream);
    }

    void order(cudaStream_t first, cudaStream_t second) const {
        OK(cudaEventRecord(event, first));
        OK(cudaStreamWaitEvent(second, event, 0));
    }

    void begin_capture(cudaStreamCaptureMode mode = cudaStreamCaptureModeThreadLocal) const {
        OK(cudaStreamBeginCapture(main, mode));
    }

    cudaError_t end_capture() {
        cudaGraph_t captured;
        if (cudaError_t status = cudaStreamEndCapture(main, &captured)) return status;
        OK(cudaGraphInstantiateWithFlags(&graph, captured, 0));
        return cudaGraphDestroy(captured);
    }

    void replay() const { OK(cudaGraphLaunch(graph, main)); }

    // A planted fault must be named with `words`, and there must be no other.
    void expect(bool planted, const char *words) const {
        cudaError_t status = cudaStreamSynchronize(main);
        assert_int_equal(emulator_counts().faults, planted);
        if (planted)
            assert_contains(emulator_first_fault(), words);
        else
            OK(status);
    }

  private:
    std::vector<void *> on_device, on_host;
    cudaGraphExec_t graph = nullptr;
};

// A test whose body runs twice: as a correct program, and then with its fault.
#define FAULT_TEST(name)                               \
    static void name##_on(Bench &bench, bool planted); \
    TEST(name) {                                       \
        for (bool planted : {false, true}) {           \
            Bench bench;                               \
            name##_on(bench, planted);                 \
        }                                              \
    }                                                  \
    static void name##_on(Bench &bench, bool planted)

inline __global__ void fill(float *x, int count, float value) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) x[i] = value;
}

inline __global__ void add(float *sum, const float *x) { sum[threadIdx.x] += x[threadIdx.x]; }
