// Shifts and scales each number of an observation. Its statistics are two tensors among a policy's
// weights, so they travel with every version and file. Acting and training both go through this.
#pragma once

#include "common/compute/device.h"

// A normalized number is held within this many stds of the mean.
#define NORMALIZER_LIMIT 10.0f

// In place, on obs[rows, size]. `mean` and `scale` are [size]; a scale is 1 / std.
void normalizer_apply(Device *device, float *obs, const float *mean, const float *scale, int rows,
                      int size);
// The same, for the first `size` columns of obs[rows, stride].
void normalizer_apply_strided(Device *device, float *obs, const float *mean, const float *scale,
                              int rows, int size, int stride);
