// The device table's matrix product: its members, and how it is shared among threads.
#pragma once

#include "common/compute/cpu/pool.h"
#include "common/compute/cpu/product.h"

// `scratch` has an entry for each of the pool's threads.
void gemm_run(const Gemm *gemm, Isa isa, Pool *pool, Scratch *scratch);
