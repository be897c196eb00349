// The last step of a matrix product, whichever kernel took the sum.
#pragma once

#include "common/compute/cuda/threads.cuh"
#include "common/compute/device.h"

// Blocks along y take one member each.
enum { MAX_GEMM_MEMBERS = 65535 };

ON_DEVICE int64_t gemm_place(const Gemm &gemm, int64_t member, Cell cell) {
    return member * gemm.c_member_stride + cell.row * gemm.c_row_stride + cell.column;
}

ON_DEVICE void gemm_finish(const Gemm &gemm, int64_t member, Cell cell, float sum) {
    int64_t at = gemm_place(gemm, member, cell);
    float x = gemm.bias ? sum + gemm.bias[member * gemm.n + cell.column] : sum;
    gemm.c[at] = gemm.gate ? activate_backward(gemm.activation, gemm.gate[at], x)
                           : activate(gemm.activation, x);
}
