#include <math.h>
#include <stdlib.h>

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "tools/stats/ranks.h"
#include "tools/stats/stats.h"

// The 97.5th percentile of Student's t: a table, then Fisher's expansion in 1 / freedom.
static double student_quantile(int freedom) {
    static const double table[] = {12.706205, 4.302653, 3.182446, 2.776445,
                                   2.570582,  2.446912, 2.364624, 2.306004};
    if (freedom <= COUNT_OF(table)) return table[freedom - 1];
    return STATS_Z +
           (2.372271 + (2.822499 + (2.555850 + 1.589534 / freedom) / freedom) / freedom) / freedom;
}

double stats_widening(int count) {
    return count < 2 ? NAN : student_quantile(count - 1) / STATS_Z * sqrt(count / (count - 1.0));
}

// The mean of a sample that holds sorted[i] times[i] times, without its `cut` lowest and highest.
// Summing differences keeps the mean of equal scores exact.
static double trimmed_mean(const double *sorted, const int *times, int count, int cut) {
    double origin = sorted[count - 1], sum = 0;
    for (int i = 0, seen = 0; i < count; seen += times[i++]) {
        int kept = MIN(seen + times[i], count - cut) - MAX(seen, cut);
        sum += kept > 0 ? kept * (sorted[i] - origin) : 0;
    }
    return origin + sum / (count - 2 * cut);
}

static double known(double value) { return isfinite(value) ? value : NAN; }

static Estimate estimate(double value, const double *resampled, int resamples, int count) {
    Estimate result = {known(value), NAN, NAN};
    if (!resamples) return result;
    double *sorted = scores_sorted(resampled, resamples), widening = stats_widening(count);
    int tail = resamples / 40;
    result.low = known(value + widening * (sorted[tail] - value));
    result.high = known(value + widening * (sorted[resamples - 1 - tail] - value));
    free(sorted);
    return result;
}

SeedSummary stats_summarize(const double *scores, int count, int resamples) {
    CHECK(count >= 0 && count <= STATS_MAX_SEEDS && resamples >= 0);
    SeedSummary summary = {count, 0, {NAN, NAN, NAN}, {NAN, NAN, NAN}};
    if (!count) return summary;
    double *sorted = scores_sorted(scores, count);
    double *means = NEW_ARRAY(double, 2 * resamples + 1), *iqms = means + resamples;
    int *times = NEW_ARRAY(int, count);
    for (int r = 0; r < resamples; r++) {
        uint64_t key = rng_split(0, (uint64_t)r);
        memset(times, 0, (size_t)count * sizeof *times);
        for (int i = 0; i < count; i++)
            times[rng_below(rng_split(key, (uint64_t)i), (uint32_t)count)]++;
        means[r] = trimmed_mean(sorted, times, count, 0);
        iqms[r] = trimmed_mean(sorted, times, count, count / 4);
    }
    for (int i = 0; i < count; i++) {
        times[i] = 1;
        summary.diverged += !isfinite(sorted[i]);
    }
    summary.mean = estimate(trimmed_mean(sorted, times, count, 0), means, resamples, count);
    summary.iqm = estimate(trimmed_mean(sorted, times, count, count / 4), iqms, resamples, count);
    free(times);
    free(means);
    free(sorted);
    return summary;
}
