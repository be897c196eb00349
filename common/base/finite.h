#pragma once

#include "common/base/fmath.h"

// It never stops early, so that the loop vectorizes. Four places are read at once, since memory
// delivers several streams faster than one.
static inline bool all_finite(const float *x, int64_t count) {
    int faults = 0;
    int64_t quarter = count / 4;
    for (int64_t i = 0; i < quarter; i++)
        for (int part = 0; part < 4; part++) faults |= !fmath_finite(x[part * quarter + i]);
    for (int64_t i = 4 * quarter; i < count; i++) faults |= !fmath_finite(x[i]);
    return faults == 0;
}
