// The only way in which kernels are started. Unlike <<<>>>, any C++ compiler can read it.
#pragma once

#include <cuda_runtime.h>

// Keeps the arguments out of deduction, so that each is converted to its parameter's own type.
template <typename T> struct Exactly { using Type = T; };

template <typename... Params>
static inline cudaError_t launch(void (*kernel)(Params...), dim3 grid, dim3 block,
                                 cudaStream_t stream, typename Exactly<Params>::Type... args) {
    void *addresses[] = {&args...};
    return cudaLaunchKernel(kernel, grid, block, addresses, 0, stream);
}
