// What code compiled with device_side.h calls in the emulator.
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

namespace emulator {

// A kernel with its arguments, as plain bytes that `run` knows how to call.
struct KernelCall {
    void (*run)(const void *closure);
    const void *closure;
    size_t size;
    const char *type; // mangled, for messages
    int64_t operand_bytes;
};

cudaError_t queue_kernel(const KernelCall &kernel, dim3 grid, dim3 block, size_t dynamic_shared,
                         cudaStream_t stream);

void block_barrier();
// Waits for the lanes in `mask`, and returns the value that the lane `from` gave.
uint64_t warp_exchange(unsigned mask, uint64_t value, int from);
int lane();

// One lane's registers for m x n instructions of mma.sync.m16n8k8.
struct MmaOperands {
    float *c;
    const float *a, *b;
    int m, n;
};
// Waits for all 32 lanes.
void warp_mma(MmaOperands operands);
float convert_to_tf32(float x);

void check_range(const void *address, size_t bytes, bool is_write);

} // namespace emulator
