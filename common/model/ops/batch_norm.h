// What folding a batch norm into a linear layer needs to know of it.
#pragma once

#include <math.h>

#include "common/base/portable.h"

// Its tensors, each [E, width].
enum { BATCH_NORM_GAIN, BATCH_NORM_BIAS, BATCH_NORM_MEAN, BATCH_NORM_VARIANCE };

// 1 / std
HD float batch_norm_scale(float variance) { return 1.0f / sqrtf(variance + 1e-5f); }
