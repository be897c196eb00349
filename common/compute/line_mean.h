// A mean over one line of floats in a fixed order, for use within a row kernel.
#pragma once

#include "common/base/portable.h"

// Running sums that are kept apart, to fill a vector register. The number is part of every result.
enum { NORM_CHAINS = 16 };

typedef enum { NORM_VALUES, NORM_SQUARES, NORM_PRODUCTS } NormTerm;

HD float norm_term(NormTerm term, const float *x, const float *factors, float centre, int i) {
    if (term == NORM_SQUARES) return (x[i] - centre) * (x[i] - centre);
    return term == NORM_PRODUCTS ? x[i] * factors[i] : x[i];
}

HD float norm_mean(NormTerm term, const float *x, const float *factors, float centre, int width) {
    float sums[NORM_CHAINS] = {0}, total = 0.0f;
    int done = 0;
    for (; done + NORM_CHAINS <= width; done += NORM_CHAINS)
        for (int i = 0; i < NORM_CHAINS; i++)
            sums[i] += norm_term(term, x, factors, centre, done + i);
    for (; done < width; done++) total += norm_term(term, x, factors, centre, done);
    float quarters[4];
    for (int i = 0; i < 4; i++)
        quarters[i] = (sums[i] + sums[i + 8]) + (sums[i + 4] + sums[i + 12]);
    total += (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    return total / (float)width;
}
