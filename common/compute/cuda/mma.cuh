// The tensor-core instructions, which cards have from compute capability 8.0 on. This is the back
// end's only PTX; the emulator has its own form of both functions.
#pragma once

#include "common/compute/cuda/threads.cuh"

enum { WARP_LANES = 32, MMA_M = 16, MMA_N = 8, MMA_K = 8 };

#ifdef __CUDACC__

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error "a file that uses tensor cores belongs in TENSOR_SOURCES of cuda.mk"
#endif

// Rounds to the nearest number with 10 bits of fraction; `mma` alone would cut the rest off. Ties
// go away from zero, or from 9.0 on to even, which there takes one instruction and not four.
ON_DEVICE float to_tf32(float x) {
    uint32_t rounded;
#if __CUDA_ARCH__ >= 900
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(x));
#else
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(x));
#endif
    return __uint_as_float(rounded);
}

// c[i][j] += a[i] b[j], for pieces of 16x8 (a), 8x8 (b) and 16x8 (c) that are spread over a warp,
// all of whose lanes must call it. With g = lane / 4 and q = lane % 4, a lane holds
//   of a: (g, q), (g + 8, q), (g, q + 4), (g + 8, q + 4)
//   of b: (q, g), (q + 4, g)
//   of c: (g, 2q), (g, 2q + 1), (g + 8, 2q), (g + 8, 2q + 1)
template <int M, int N>
ON_DEVICE void warp_mma(float (&c)[M][N][4], const float (&a)[M][4], const float (&b)[N][2]) {
#pragma unroll
    for (int i = 0; i < M; i++)
#pragma unroll
        for (int j = 0; j < N; j++)
            asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                         "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                         : "+f"(c[i][j][0]), "+f"(c[i][j][1]), "+f"(c[i][j][2]), "+f"(c[i][j][3])
                         : "r"(__float_as_uint(a[i][0])), "r"(__float_as_uint(a[i][1])),
                           "r"(__float_as_uint(a[i][2])), "r"(__float_as_uint(a[i][3])),
                           "r"(__float_as_uint(b[j][0])), "r"(__float_as_uint(b[j][1])));
}

#endif
