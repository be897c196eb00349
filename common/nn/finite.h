#pragma once

#include "common/base/fmath.h"

// It never stops early, so that the loop vectorizes.
static inline bool all_finite(const float *x, int64_t count) {
    int faults = 0;
    for (int64_t i = 0; i < count; i++) faults |= !fmath_finite(x[i]);
    return faults == 0;
}
