// The tensor cores' TF32 instructions, as the PTX manual gives them. It leaves the order and the
// rounding of the sums open.
#include <cmath>
#include <cstring>

#include "tests/cuda/emulator/kernels.h"

namespace emulator {
namespace {

constexpr uint32_t DROPPED_BITS = 0x1fff;
constexpr int MOST_PIECES = 4;

float operand(float x, uint32_t &all_bits) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    all_bits |= bits;
    return x;
}

void plant_fault(float &sum) {
    if (settings.mma_fault == MMA_WRONG) sum += 1;
    if (settings.mma_fault == MMA_UNSTEADY && sum != std::rint(sum))
        sum += 1e-6f * (float)(counts.mmas_run % 1009);
    if (settings.mma_fault == MMA_CRASHING)
        kernel_fault(cudaErrorIllegalAddress, nullptr, "a planted fault");
}

} // namespace

// cvt.rna sends ties away from zero, and cvt.rn, which mma.cuh uses from 9.0 on, to even.
float convert_to_tf32(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    if (std::isnan(x)) return NAN;
    uint32_t half = settings.compute_capability >= 90 ? 0xfff + (bits >> 13 & 1) : 0x1000;
    bits = (bits + half) & ~DROPPED_BITS;
    memcpy(&x, &bits, sizeof x);
    return x;
}

void multiply_in_warp(const MmaOperands *const lanes[32]) {
    if (settings.compute_capability < 80)
        kernel_fault(cudaErrorNoKernelImageForDevice, nullptr, "this card has no TF32 mma");
    int m = lanes[0]->m, n = lanes[0]->n;
    float a[MOST_PIECES][16][8], b[MOST_PIECES][8][8];
    uint32_t all_bits = 0;
    for (int lane = 0; lane < 32; lane++) {
        const MmaOperands &own = *lanes[lane];
        if (own.m != m || own.n != n || MAX(m, n) > MOST_PIECES)
            kernel_fault(cudaErrorLaunchFailure, nullptr, "the lanes are at different mmas");
        int g = lane / 4, q = lane % 4;
        for (int i = 0; i < m; i++) {
            a[i][g][q] = operand(own.a[4 * i], all_bits);
            a[i][g + 8][q] = operand(own.a[4 * i + 1], all_bits);
            a[i][g][q + 4] = operand(own.a[4 * i + 2], all_bits);
            a[i][g + 8][q + 4] = operand(own.a[4 * i + 3], all_bits);
        }
        for (int j = 0; j < n; j++) {
            b[j][q][g] = operand(own.b[2 * j], all_bits);
            b[j][q + 4][g] = operand(own.b[2 * j + 1], all_bits);
        }
    }
    if (all_bits & DROPPED_BITS)
        kernel_fault(cudaErrorLaunchFailure, nullptr,
                     "an operand of an mma is not rounded to TF32");

    for (int piece = 0; piece < m * n; piece++) {
        float product[16][8] = {};
        for (int row = 0; row < 16; row++)
            for (int k = 0; k < 8; k++)
#pragma omp simd
                for (int column = 0; column < 8; column++)
                    product[row][column] += a[piece / n][row][k] * b[piece % n][k][column];
        for (int lane = 0; lane < 32; lane++) {
            float *c = lanes[lane]->c + 4 * piece;
            int g = lane / 4, q = lane % 4;
            c[0] += product[g][2 * q], c[1] += product[g][2 * q + 1];
            c[2] += product[g + 8][2 * q], c[3] += product[g + 8][2 * q + 1];
        }
    }
    counts.mmas_run += m * n;
    plant_fault(lanes[0]->c[0]);
}

} // namespace emulator
