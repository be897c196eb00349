// Means and variances. Each row of a kernel sums its own part, and one row adds the parts in order.
#pragma once

#include "common/base/portable.h"

#define NORMALIZE_EPSILON 1e-8

typedef struct {
    double count, sum, squares;
} Sums;

HD void sums_add(Sums *sums, double x) {
    sums->count += 1;
    sums->sum += x;
    sums->squares += x * x;
}

// Adds up `count` partial sums that lie `stride` apart.
HD Sums sums_total(const Sums *parts, int count, int64_t stride) {
    Sums total = {0, 0, 0};
    for (int i = 0; i < count; i++) {
        total.count += parts[i * stride].count;
        total.sum += parts[i * stride].sum;
        total.squares += parts[i * stride].squares;
    }
    return total;
}

HD double sums_mean(Sums sums) { return sums.sum / MAX(sums.count, 1.0); }

HD double sums_variance(Sums sums) {
    double variance = sums.squares / MAX(sums.count, 1.0) - sums_mean(sums) * sums_mean(sums);
    return variance < 0 ? 0 : variance;
}

// A normalized advantage is (advantage - mean) * scale.
typedef struct {
    float mean, scale;
    float explained_variance; // 1 - Var(target - value) / Var(target)
} AdvantageSummary;
