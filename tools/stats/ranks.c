#include "tools/stats/ranks.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/memory.h"

static double comparable(double score) { return isfinite(score) ? score : -INFINITY; }

static int rising(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double *scores_sorted(const double *scores, int count) {
    double *sorted = NEW_ARRAY(double, count + 1);
    for (int i = 0; i < count; i++) sorted[i] = comparable(scores[i]);
    qsort(sorted, (size_t)count, sizeof *sorted, rising);
    return sorted;
}

static int count_below(const double *sorted, int count, double score) {
    int low = 0, high = count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < score)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int *scores_doubled_ranks(const double *scores, int count) {
    double *sorted = scores_sorted(scores, count);
    int *ranks = NEW_ARRAY(int, count + 1);
    for (int i = 0; i < count; i++) {
        double score = comparable(scores[i]);
        ranks[i] = count_below(sorted, count, score) +
                   count_below(sorted, count, nextafter(score, INFINITY)) - 1;
    }
    free(sorted);
    return ranks;
}
