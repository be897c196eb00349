// Kernels that are bound by memory come in two forms: a thread moves four floats in one 16-byte
// access where sizes and addresses allow, and otherwise one. Both give the same bits.
#pragma once

#include <initializer_list>

#include "common/compute/cuda/divisor.h"
#include "common/compute/cuda/threads.cuh"

enum { VECTOR_FLOATS = 4 };

template <int WIDTH> struct alignas(WIDTH * sizeof(float)) Floats { float at[WIDTH]; };

// The widest form that divides all these counts of floats and suits all these addresses.
static inline int vector_width(std::initializer_list<int64_t> counts,
                               std::initializer_list<const float *> addresses) {
    for (int64_t count : counts)
        if (count % VECTOR_FLOATS != 0) return 1;
    for (const float *address : addresses)
        if ((uintptr_t)address % sizeof(Floats<VECTOR_FLOATS>) != 0) return 1;
    return VECTOR_FLOATS;
}

// For a launch of at most INT32_MAX threads, as `divide` needs.
ON_DEVICE uint32_t thread_index32() { return blockIdx.x * BLOCK_THREADS + threadIdx.x; }
