// Statistics of a few seeds' scores. Higher is better. A score that is not finite stands for a seed
// that diverged: it ranks below every other, and is never left out. The same scores, in any order,
// give the same bits.
#pragma once

#include "common/base/portable.h"

enum {
    STATS_MAX_SEEDS = 10000,
    STATS_RESAMPLES = 50000,      // for a table
    STATS_CURVE_RESAMPLES = 2000, // for each point of a curve
};

#define STATS_Z 1.959963984540054 // 95% of normal draws are this near to 0

// With its 95% interval. Each is NaN if it cannot be known: an interval of one seed, or anything
// that would need the score of a seed that diverged.
typedef struct {
    double value, low, high;
} Estimate;

typedef struct {
    int count, diverged;
    Estimate mean;
    Estimate iqm; // the mean without the top and the bottom quarter, each rounded down
} SeedSummary;

// The intervals are percentile bootstrap intervals, widened about the value by stats_widening.
// With no resamples there are none.
SeedSummary stats_summarize(const double *scores, int count, int resamples);

// The bootstrap takes the seeds' spread for the true one, so its interval is too narrow for few of
// them. This is the width of Student's interval over the bootstrap's, for a normal mean.
double stats_widening(int count);

typedef enum {
    OUTCOME_TOO_FEW_SEEDS, // no scores at all could tell groups of these sizes apart
    OUTCOME_CANNOT_TELL,
    OUTCOME_FIRST_BETTER,
    OUTCOME_SECOND_BETTER,
} SeedOutcome;

typedef struct {
    Estimate probability; // that a seed of the first beats one of the second; a tie counts half
    double p_value;       // of the two-sided Mann-Whitney test
    SeedOutcome outcome;
} SeedComparison;

// `pairs` is the number of comparisons that are shown together. If all the groups are alike, the
// chance that any of these names a better one is at most 5%.
SeedComparison stats_compare(const double *first, int first_count, const double *second,
                             int second_count, int pairs);

// The fewest seeds in each group with which stats_compare can name a better one: 4 for one pair.
int stats_seeds_needed(int pairs);
