// Large products and convolutions in bf16. Their operands and results are fp32 in memory, and the
// results are the same bits for any number of threads.
//
// Each operand is rounded to the nearest bf16, ties to even, and then to zero if it is below 2^-56.
// So no sum is ever subnormal, and it cannot matter how a processor treats those. A sum is fp32 and
// starts from 0. Its bias is added last, and neither that nor the bias's gradient is rounded.
//
// Pairs take terms 1, 0, 3, 2, ... in one chain of fused multiply-adds. AMX takes them in steps of
// 32: the even and the odd terms of a step make a chain each, and the sum of those two is added.
//
// A product's terms are k = 0, 1, 2, ... A convolution's come in runs, one for each line of the
// kernel, and each run is filled with zeros to whole steps or pairs. bf16_convolve.c gives their
// order. An infinite operand may meet such a zero, and so make a NaN of a neighbouring result.
#pragma once

#include "common/compute/cpu/bf16_tiles.h"
#include "common/compute/cpu/pool.h"
#include "common/compute/cpu/stack.h"

// What one device computes with.
typedef struct Bf16Scratch Bf16Scratch;
typedef struct {
    Isa isa;
    const Bf16Tiles *tiles;
    Pool *pool;
    Bf16Scratch *scratch; // [threads]
} Bf16Engine;

size_t bf16_scratch_bytes(int threads);
void bf16_gemm(const Bf16Engine *engine, const Gemm *gemm);

enum { BF16_MAX_KERNEL_HEIGHT = 32 };

int64_t bf16_convolve_workspace(const Convolution *conv, int threads);
void bf16_convolve(const Bf16Engine *engine, const Convolution *conv);

int64_t bf16_stack_workspace(const Bf16Engine *engine, const ConvolutionStack *stack);
void bf16_stack_forward(const Bf16Engine *engine, const ConvolutionStack *stack, int kept_rows);
