// The device table's matrix product: its ensemble members, and how it is shared among threads.
#pragma once

#include "common/compute/cpu/pool.h"
#include "common/compute/cpu/product.h"

Product gemm_product(const Gemm *gemm, int64_t ensemble_index);

// `scratch` has an entry for each of the pool's threads.
void gemm_run(const Gemm *gemm, Isa isa, Pool *pool, Scratch *scratch);

// See cpu_continue_product.
void gemm_continue(const Gemm *gemm, Isa isa, Scratch *scratch);
