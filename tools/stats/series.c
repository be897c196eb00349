#include "tools/stats/series.h"

#include <math.h>

#include "common/base/error.h"

enum { BLOCKS = 20 };

// Half the width of Student's interval for the sum of `count` values, from the sum of their squared
// distances from their mean.
static double half_width(double squares, int count) {
    return count < 2 ? 0 : STATS_Z * stats_widening(count) * sqrt(squares);
}

// Batch means: the blocks are long enough to be taken as independent, whatever their steps are.
static double block_squares(const double *steps, size_t count, double mean, size_t blocks) {
    double squares = 0;
    for (size_t block = 0, at = 0; block < blocks; block++) {
        double sum = 0;
        for (; at < (block + 1) * count / blocks; at++) sum += steps[at] - mean;
        squares += sum * sum;
    }
    return squares;
}

Estimate stats_series_sum(const double *steps, size_t count, const double *sums, int seeds) {
    CHECK(count >= 2 && seeds >= 1);
    double sum = 0, seed_squares = 0;
    for (size_t i = 0; i < count; i++) sum += steps[i];
    for (int i = 0; i < seeds; i++) seed_squares += (sums[i] - sum) * (sums[i] - sum);
    size_t blocks = MIN(count, BLOCKS);
    double mean = sum / (double)count;
    // Blocks alone flatter a trader who takes small gains and sits out losses: most of them show a
    // steady gain. The single steps still show the risk that was run.
    double squares =
        fmax(block_squares(steps, count, mean, blocks), block_squares(steps, count, mean, count));
    double half = hypot(half_width(squares, (int)blocks), half_width(seed_squares, seeds) / seeds);
    return (Estimate){sum, sum - half, sum + half};
}
