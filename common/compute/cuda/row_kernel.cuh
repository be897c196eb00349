// What KERNEL and GRID_KERNEL (kernel.h) mean to CUDA: a thread for each row or cell, and an entry
// in a list, where the back end finds the kernel by its name.
#pragma once

#include "common/compute/cuda/launch.cuh"
#include "common/compute/device.h"

enum { ROW_KERNEL_MAX_THREADS = 256 };

// Constructing one adds it to the list. They are all static, so that happens as the library loads.
struct RowKernel {
    typedef cudaError_t Start(dim3 grid, dim3 block, cudaStream_t stream, int rows, int columns,
                              const void *args);
    RowKernel(const char *kernel_name, size_t kernel_args_size, Start *kernel_start);

    const char *name;
    size_t args_size;
    Start *start;
    const RowKernel *next;
};

// The cell of this thread. Neighbours in a warp take neighbours in a row, and a narrow row shares
// its warp with the next, so no lane idles. Division in 64 bits is slow, and seldom needed.
static __device__ __forceinline__ bool find_cell(int *row, int *column, int rows, int columns) {
    uint64_t cell = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (cell >= (uint64_t)rows * (uint64_t)columns) return false;
    *row = (int)(cell >> 32 ? cell / (uint32_t)columns : (uint32_t)cell / (uint32_t)columns);
    *column = (int)(cell - (uint64_t)*row * (uint64_t)columns);
    return true;
}

#define ROW_KERNEL(name, Args, width, call)                                                     \
    static __global__ void name##_threads(Args k, int rows, int columns) {                      \
        int row, column;                                                                        \
        (void)columns;                                                                          \
        if (find_cell(&row, &column, rows, width)) call;                                        \
    }                                                                                           \
    static cudaError_t name##_start(dim3 grid, dim3 block, cudaStream_t stream, int rows,       \
                                    int columns, const void *args) {                            \
        return launch(name##_threads, grid, block, stream, *(const Args *)args, rows, columns); \
    }                                                                                           \
    static const RowKernel name##_entry(#name, sizeof(Args), name##_start);

#define KERNEL(name, Args) ROW_KERNEL(name, Args, 1, name##_row(&k, row))
#define GRID_KERNEL(name, Args) ROW_KERNEL(name, Args, columns, name##_cell(&k, row, column))
