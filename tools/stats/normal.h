// The normal distribution, with the same bits on every machine.
#pragma once

#include "common/base/dmath.h"

// The chance of a standard normal draw above x, within 1e-7 (Abramowitz and Stegun, 26.2.17).
static inline double normal_tail(double x) {
    double z = MIN(fabs(x), 37), t = 1 / (1 + 0.2316419 * z);
    double series = (((1.330274429 * t - 1.821255978) * t + 1.781477937) * t - 0.356563782) * t;
    double tail = 0.3989422804014327 * dmath_exp(-z * z / 2) * (series + 0.319381530) * t;
    return x < 0 ? 1 - tail : tail;
}
