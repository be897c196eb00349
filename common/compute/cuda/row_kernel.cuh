// What KERNEL and GRID_KERNEL (kernel.h) mean to CUDA: a thread for each row or cell, and an entry
// in a list, where the back end finds the kernel by its name.
#pragma once

#include "common/compute/cuda/threads.cuh"
#include "common/compute/device.h"

// Constructing one adds it to the list. They are all static, so that happens as the library loads.
struct RowKernel {
    typedef cudaError_t Start(dim3 grid, dim3 block, cudaStream_t stream, int rows, int columns,
                              const void *args);
    RowKernel(const char *kernel_name, size_t kernel_args_size, Start *kernel_start,
              int kernel_number);

    const char *name;
    size_t args_size;
    Start *start;
    int number; // of its run_in_block
    const RowKernel *next;
};

// Inlining them all into one kernel takes nvcc several times as long.
#define NOT_INLINED __attribute__((noinline))

// The whole of a small launch, in the calling block (sequence.cuh). Each kernel defines its own.
template <int NUMBER> __device__ void run_in_block(const void *, int, int) {}

#define ROW_KERNEL(name, Args, number, call)                                                       \
    static __global__ void name##_threads(Args k, int rows, int columns) {                         \
        int64_t index = thread_index();                                                            \
        if (index < (int64_t)rows * columns) call;                                                 \
    }                                                                                              \
    template <>                                                                                    \
    NOT_INLINED __device__ void run_in_block<number>(const void *args, int rows, int columns) {    \
        const Args &k = *(const Args *)args;                                                       \
        _Pragma("unroll 1") for (unsigned index = threadIdx.x; index < (unsigned)(rows * columns); \
                                 index += blockDim.x) call;                                        \
    }                                                                                              \
    static cudaError_t name##_start(dim3 grid, dim3 block, cudaStream_t stream, int rows,          \
                                    int columns, const void *args) {                               \
        return launch(name##_threads, grid, block, stream, *(const Args *)args, rows, columns);    \
    }                                                                                              \
    static const RowKernel name##_entry(#name, sizeof(Args), name##_start, number);

#define KERNEL(name, Args) ROW_KERNEL(name, Args, __COUNTER__, name##_row(&k, (int)index))

#define GRID_KERNEL(name, Args)         \
    ROW_KERNEL(name, Args, __COUNTER__, \
               name##_cell(&k, cell_at(index, columns).row, cell_at(index, columns).column))
