// The device table's sums. Their order is fixed by their sizes alone.
#pragma once

#include "common/compute/cpu/pool.h"
#include "common/compute/device.h"

void sums_of_rows(Isa isa, Pool *pool, float *out, const float *x, int rows, int columns);
float sums_of_squares(Isa isa, Pool *pool, const float *x, int64_t count);
