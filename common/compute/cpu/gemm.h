// Matrix products: how one is shared among threads and cut into blocks that fit the caches.
#pragma once

#include "common/compute/cpu/pool.h"
#include "common/compute/device.h"

// One thread's room for packed operands.
typedef struct GemmScratch GemmScratch;
size_t gemm_scratch_bytes(void);

// `scratch` has one entry for each of the pool's threads, and is 64-byte aligned.
void gemm_run(const Gemm *gemm, Isa isa, Pool *pool, GemmScratch *scratch);
