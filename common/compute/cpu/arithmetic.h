// How the CPU back end multiplies. cpu.h describes fp32, and bf16.h the others.
#pragma once

#include "common/compute/device.h"

// The two bf16 arithmetics give different bits. Pairs run on any processor, with the same bits.
typedef enum { ARITHMETIC_FP32, ARITHMETIC_BF16_PAIRS, ARITHMETIC_BF16_AMX } Arithmetic;

// AMX if `isa` is AVX-512, the processor has AMX and Linux grants it; otherwise pairs.
Arithmetic cpu_best_bf16(Isa isa);

// Whether pairs have an instruction of their own. Without it they are slower than fp32.
bool cpu_has_bf16_pairs(Isa isa);

// Whether this bf16 arithmetic multiplies faster than fp32 here. Pairs do only on AMD's processors.
bool cpu_gains_by(Isa isa, Arithmetic arithmetic);

// "fp32", "bf16 pairs" or "bf16 AMX".
const char *cpu_arithmetic_name(Arithmetic arithmetic);

// Whether a bf16 arithmetic rounds the operands of this product, or of this window's convolutions.
// The others are computed as in fp32.
bool cpu_rounds_product(int m, int n, int k);
bool cpu_rounds_convolution(Arithmetic arithmetic, const ImageWindow *window);

// Of the forward multiply-adds of the passes built on a CPU device so far, the share that this
// arithmetic rounds, whichever the device has.
double cpu_rounded_share(Device *device, Arithmetic arithmetic);

// Like cpu_open. AMX must be what cpu_best_bf16 gives for `isa`.
Device *cpu_open_with(Isa isa, Arithmetic arithmetic, int threads, Error *err);
