// Means and variances, from sums that rows gather apart and one row then adds up in order.
#pragma once

#include "common/base/portable.h"

typedef struct {
    double count, sum, squares;
} Sums;

HD void sums_add(Sums *sums, double x) {
    sums->count += 1;
    sums->sum += x;
    sums->squares += x * x;
}

// Of `count` of them, `stride` apart.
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

// What standardizes a round's advantages, and how well the critic foresaw its targets.
typedef struct {
    float mean, scale;
    float explained_variance;
} AdvantageSummary;
