// The CPU back end. Its results are the same bits for any instruction set and number of threads.
// This describes fp32; bf16.h describes the other arithmetics.
//
// Each element of a matrix product is one chain of fused multiply-adds, from its bias (or 0)
// through k = 0, 1, 2, ... The exception is a narrow product: n <= 12, 64 <= k <= 2048, and a is
// not transposed. There k is padded with zeros to a multiple of 16 and dealt out in turn to chains
// s[0] to s[15], which start from 0. With t[i] = (s[i] + s[i + 4]) + (s[i + 8] + s[i + 12]), the
// element is ((t[0] + t[2]) + (t[1] + t[3])) + bias.
//
// Each output of a convolution is one such chain too, from its bias through its patch; so is each
// number of an input gradient. A weight gradient has a chain for each image. These are added in
// order within groups of neighbouring images, which depend only on the number of rows, and then the
// groups are added in order. Where winograd_suits a window, the chains are those of its products,
// and a weight gradient has one for each group.
#pragma once

#include "common/compute/device.h"

// The best that this processor has.
Isa cpu_best_isa(void);

// The best, unless the variable RONDO_ISA (portable, avx2 or avx512) asks for another. A name that
// is unknown, or that this processor lacks, is bad input.
bool cpu_choose_isa(Isa *isa, Error *err);

const char *cpu_isa_name(Isa isa);

// `threads` counts the caller's. The others help with large operations only. No operation
// allocates.
Device *cpu_open(Isa isa, int threads, Error *err);

// 0 if the device is not this back end's.
int cpu_threads(const Device *device);

// Shares tasks among a CPU device's threads, and waits for them. A task may give operations, which
// then run on its own thread. `worker` is below cpu_threads, and no two running tasks share one.
void cpu_run_tasks(Device *device, void (*task)(const void *context, int task, int worker),
                   const void *context, int count);

// Carries the chains that c holds through this further part of k, in fp32 and on the calling
// thread. From zeros, the parts give the bits of the whole product, unless that is narrow.
void cpu_continue_product(Device *device, const Gemm *part);
