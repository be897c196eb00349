#include "tools/compare/scores.h"

#include <stdlib.h>

#include "common/base/memory.h"

static double *oriented(const double *scores, int count, bool minimize) {
    double *copy = NEW_ARRAY(double, count);
    for (int i = 0; i < count; i++) copy[i] = minimize ? -scores[i] : scores[i];
    return copy;
}

// Subtraction never gives -0.
static Estimate negated(Estimate estimate) {
    return (Estimate){0 - estimate.value, 0 - estimate.high, 0 - estimate.low};
}

SeedSummary scores_summarize(const double *scores, int count, bool minimize) {
    double *copy = oriented(scores, count, minimize);
    SeedSummary summary = stats_summarize(copy, count, STATS_RESAMPLES);
    free(copy);
    if (minimize) summary.mean = negated(summary.mean), summary.iqm = negated(summary.iqm);
    return summary;
}

SeedComparison scores_compare(const double *first, int first_count, const double *second,
                              int second_count, bool minimize, int pairs) {
    double *a = oriented(first, first_count, minimize),
           *b = oriented(second, second_count, minimize);
    SeedComparison result = stats_compare(a, first_count, b, second_count, pairs);
    free(a);
    free(b);
    return result;
}
