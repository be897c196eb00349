// The statistics of tools/stats, for scores where lower may be better. NaN still ranks last.
#pragma once

#include "tools/stats/stats.h"

SeedSummary scores_summarize(const double *scores, int count, bool minimize);
SeedComparison scores_compare(const double *first, int first_count, const double *second,
                              int second_count, bool minimize, int pairs);
