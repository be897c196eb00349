// Direct convolution. With channels last, one line of a patch is one run of the input, so the tiles
// read patches where they lie. Only padding makes a copy, of a few images at a time. The windows
// that winograd.h suits go there instead.
#pragma once

#include "common/compute/cpu/pool.h"
#include "common/compute/device.h"

int64_t convolve_workspace(const Convolution *conv, int threads);
void convolve_run(const Convolution *conv, Isa isa, Pool *pool);
