// Included before a .cu file, this lets g++ compile it for the emulator. A part of CUDA that is
// missing here or in emulator/ fails to compile or link, rather than running unchecked.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <math.h>
#include <string.h>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include <cuda_runtime.h>

#include "tests/cuda/emulator/kernel_calls.h"
#include "tests/cuda/emulator/operand_bytes.h"

// Constant for any one thread. Since they are plain constants, reading them is not checked.
extern const uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

// NOLINTBEGIN(bugprone-reserved-identifier): these names are CUDA's

// One block runs at a time, so blocks can take turns with one variable.
#undef __shared__
#define __shared__ static
#define __launch_bounds__(...)

using std::max;
using std::min;

inline float rsqrtf(float x) { return 1.0f / sqrtf(x); }
template <class T> T __ldg(const T *address) { return *address; }

inline void __syncthreads() { emulator::block_barrier(); }

template <class T> T __shfl_sync(unsigned mask, T value, int from) {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t));
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = emulator::warp_exchange(mask, bits, from & 31);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta) {
    unsigned lane = emulator::lane();
    return __shfl_sync(mask, value, lane + delta < 32 ? lane + delta : lane);
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int flipped) {
    return __shfl_sync(mask, value, emulator::lane() ^ flipped);
}

// NOLINTEND(bugprone-reserved-identifier)

// The two functions of mma.cuh.
inline float to_tf32(float x) { return emulator::convert_to_tf32(x); }

template <int M, int N>
void warp_mma(float (&c)[M][N][4], const float (&a)[M][4], const float (&b)[N][2]) {
    emulator::warp_mma({c[0][0], a[0], b[0], M, N});
}

namespace emulator {

// Unchecked, since the arguments lie in host memory until this puts them on the thread's stack.
template <class Closure> __attribute__((no_sanitize("thread"))) void run_closure(const void *at) {
    (*static_cast<const Closure *>(at))();
}

template <class... Params, size_t... index>
auto bind_arguments(void (*kernel)(Params...), void **args, std::index_sequence<index...>) {
    static_assert((0 + ... + sizeof(Params)) <= 4096, "a kernel's arguments must fit in 4 KB");
    return [kernel](Params... values) {
        return [=]() __attribute__((no_sanitize("thread"))) { kernel(values...); };
    }(*static_cast<Params *>(args[index])...);
}

} // namespace emulator

// Chosen over NVIDIA's template. It knows the arguments' types, so it can copy them at once.
template <class... Params>
cudaError_t cudaLaunchKernel(void (*kernel)(Params...), dim3 grid, dim3 block, void **args,
                             size_t dynamic_shared = 0, cudaStream_t stream = nullptr) {
    auto closure = emulator::bind_arguments(kernel, args, std::index_sequence_for<Params...>());
    static_assert(std::is_trivially_copyable_v<decltype(closure)>);
    emulator::KernelCall call = {emulator::run_closure<decltype(closure)>, &closure, sizeof closure,
                                 typeid(*kernel).name(),
                                 emulator::operand_bytes<Params...>(args, grid)};
    return emulator::queue_kernel(call, grid, block, dynamic_shared, stream);
}

// The compiler checks these two only where it turns them into one load or store.
inline __attribute__((always_inline)) void *checked_memcpy(void *to, const void *from,
                                                           size_t size) {
    if (!(__builtin_constant_p(size) && size <= 8 && (size & (size - 1)) == 0)) {
        emulator::check_range(from, size, false);
        emulator::check_range(to, size, true);
    }
    return __builtin_memcpy(to, from, size);
}

inline void *checked_memset(void *to, int byte, size_t size) {
    emulator::check_range(to, size, true);
    return __builtin_memset(to, byte, size);
}

namespace std {
using ::checked_memcpy;
using ::checked_memset;
} // namespace std
#define memcpy checked_memcpy
#define memset checked_memset
