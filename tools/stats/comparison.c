#include <stdlib.h>

#include "common/base/error.h"
#include "common/base/memory.h"
#include "tools/stats/normal.h"
#include "tools/stats/ranks.h"
#include "tools/stats/stats.h"

static const double LEVEL = 0.05;

// The share of all ways to pick `size` of the ranks whose sum is `distance` or more from its mean.
static double exact_p_value(const int *ranks, int count, int size, int distance) {
    ptrdiff_t sums = 2 * size * count;
    double *ways = NEW_ARRAY(double, (size + 1) * sums); // [picked, sum]
    ways[0] = 1;
    for (int i = 0; i < count; i++)
        for (int picked = MIN(i + 1, size); picked > 0; picked--)
            for (int sum = ranks[i]; sum < 2 * picked * count; sum++)
                ways[picked * sums + sum] += ways[(picked - 1) * sums + sum - ranks[i]];
    double all = 0, far = 0;
    for (int sum = 0; sum < sums; sum++) {
        all += ways[size * sums + sum];
        if (abs(sum - size * (count - 1)) >= distance) far += ways[size * sums + sum];
    }
    free(ways);
    return far / all;
}

// With corrections for ties and for continuity.
static double approximate_p_value(const int *ranks, int count, int size, int distance) {
    double squares = 0;
    for (int i = 0; i < count; i++) squares += (ranks[i] - count + 1.0) * (ranks[i] - count + 1.0);
    double variance = squares * size * (count - size) / (count * (count - 1.0));
    return distance > 1 ? 2 * normal_tail((distance - 1) / sqrt(variance)) : 1;
}

// The lower end of Newcombe's score interval (2006, method 5). A bootstrap would claim certainty
// whenever a few seeds happen not to overlap.
static double lower_end(double probability, int first_count, int second_count) {
    double low = 0, high = probability, others = (first_count + second_count) / 2.0 - 1;
    for (int i = 0; i < 50; i++) {
        double p = (low + high) / 2;
        double variance = p * (1 - p) * (1 + others * ((1 - p) / (2 - p) + p / (1 + p))) /
                          ((double)first_count * second_count);
        *(probability - p > STATS_Z * sqrt(variance) ? &low : &high) = p;
    }
    return low;
}

// Whether groups that do not overlap at all would pass the test.
static bool are_enough(int first_count, int second_count, int pairs) {
    double orders = 1;
    for (int i = 1; i <= first_count; i++) orders = orders * (second_count + i) / i;
    return 2 / orders <= LEVEL / pairs;
}

int stats_seeds_needed(int pairs) {
    int count = 1;
    while (!are_enough(count, count, pairs)) count++;
    return count;
}

SeedComparison stats_compare(const double *first, int first_count, const double *second,
                             int second_count, int pairs) {
    CHECK(first_count <= STATS_MAX_SEEDS && second_count <= STATS_MAX_SEEDS && pairs > 0);
    SeedComparison result = {{NAN, NAN, NAN}, NAN, OUTCOME_TOO_FEW_SEEDS};
    if (first_count < 1 || second_count < 1) return result;
    int count = first_count + second_count, smaller = MIN(first_count, second_count);
    double *scores = NEW_ARRAY(double, count);
    memcpy(scores, first, (size_t)first_count * sizeof *scores);
    memcpy(scores + first_count, second, (size_t)second_count * sizeof *scores);
    int *ranks = scores_doubled_ranks(scores, count), lead = 0;
    for (int i = 0; i < first_count; i++) lead += ranks[i] - (count - 1);
    bool exact = smaller * count <= 5000; // two groups of 50
    result.p_value =
        (exact ? exact_p_value : approximate_p_value)(ranks, count, smaller, abs(lead));
    free(ranks);
    free(scores);

    double p = 0.5 + lead / (2.0 * first_count * second_count);
    Estimate *probability = &result.probability;
    *probability = (Estimate){p, lower_end(p, first_count, second_count),
                              1 - lower_end(1 - p, first_count, second_count)};
    bool enough = are_enough(first_count, second_count, pairs);
    // The interval is approximate, and must not claim what the test does not.
    if (result.p_value > LEVEL || !are_enough(first_count, second_count, 1)) {
        probability->low = MIN(probability->low, 0.5);
        probability->high = MAX(probability->high, 0.5);
    }
    if (!enough) return result;
    result.outcome = OUTCOME_CANNOT_TELL;
    if (result.p_value > LEVEL / pairs) return result;
    if (probability->low > 0.5) result.outcome = OUTCOME_FIRST_BETTER;
    if (probability->high < 0.5) result.outcome = OUTCOME_SECOND_BETTER;
    return result;
}
