// Row kernels are written once, for every back end:
//
//     typedef struct { float *y; const float *x; } Halve;
//     HD void halve_row(const Halve *k, int i) { k->y[i] = 0.5f * k->x[i]; }
//     KERNEL(halve, Halve)
//
// defines halve(device, rows, args). GRID_KERNEL is the same for name_cell(k, row, column), and
// defines name(device, rows, columns, args).
//
// A row writes only its own outputs and reads no other row's, so rows run in any order, in vector
// lanes or on other threads. Kernels live in *_kernels.h, in the common subset of C and C++. Each
// such header is included by one source file, and never by another header. For CUDA they are all
// compiled together, so the names that they define must differ.
#pragma once

#include "common/compute/device.h"

// For a short loop within a cell: a CPU puts cells in vector lanes only once it is gone.
#ifdef __cplusplus
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif

#ifdef __cplusplus
// Only the CUDA back end compiles kernels as C++. It finds them by name, so no two may share one.
#include "common/compute/cuda/row_kernel.cuh"
#else

#if defined(__x86_64__)
#define TARGET_AVX2 __attribute__((target("avx2,fma")))
#ifdef __clang__
#define TARGET_AVX512 __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,avx2,fma")))
#else
#define TARGET_AVX512 \
    __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,avx2,fma,prefer-vector-width=512")))
#endif
#else
#define TARGET_AVX2
#define TARGET_AVX512
#endif

#ifdef __clang__
#define INDEPENDENT_ROWS
#else
#define INDEPENDENT_ROWS _Pragma("GCC ivdep")
#endif

// The arguments are copied so that the compiler knows that no store can change them.
#define KERNEL_LOOP(loop, target, Args, body)                                    \
    target static void loop(const void *args, int begin, int end, int columns) { \
        const Args k = *(const Args *)args;                                      \
        (void)columns;                                                           \
        body                                                                     \
    }

#define KERNEL_TABLE(name, Args, body)                    \
    KERNEL_LOOP(name##_portable, , Args, body)            \
    KERNEL_LOOP(name##_avx2, TARGET_AVX2, Args, body)     \
    KERNEL_LOOP(name##_avx512, TARGET_AVX512, Args, body) \
    static const Kernel name##_kernel = {                 \
        #name, sizeof(Args), {name##_portable, name##_avx2, name##_avx512}};

#define KERNEL(name, Args)                                                                      \
    KERNEL_TABLE(name, Args,                                                                    \
                 INDEPENDENT_ROWS for (int row = begin; row < end; row++) name##_row(&k, row);) \
    static inline void name(Device *device, int rows, Args args) {                              \
        device->launch(device, &name##_kernel, rows, 1, &args);                                 \
    }

#define GRID_KERNEL(name, Args)                                                 \
    KERNEL_TABLE(                                                               \
        name, Args, for (int row = begin; row < end; row++) {                   \
            INDEPENDENT_ROWS for (int column = 0; column < columns; column++)   \
                name##_cell(&k, row, column);                                   \
        })                                                                      \
    static inline void name(Device *device, int rows, int columns, Args args) { \
        device->launch(device, &name##_kernel, rows, columns, &args);           \
    }

#endif
