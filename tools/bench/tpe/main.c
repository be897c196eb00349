// Usage: tpe SEED LAG TRIALS KEY=RANGE...
// For compare.py: prints each proposal as a line of values, and reads its loss.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/number.h"
#include "tools/sweep/tpe.h"

static double ask(const SearchSpace *space, const SearchPoint *point) {
    for (int d = 0; d < space->count; d++)
        printf("%s ", dimension_text(&space->dimensions[d], point->values[d], &(Label){0}));
    printf("\n");
    fflush(stdout);
    char word[64];
    double loss = 0;
    CHECK(scanf("%63s", word) == 1 && number_read_real(&loss, word));
    return loss;
}

int main(int argc, char **argv) {
    int64_t seed = 0, lag = 0, trials = 0;
    CHECK(argc > 4 && number_read_int(&seed, argv[1]) && number_read_int(&lag, argv[2]) &&
          number_read_int(&trials, argv[3]) && lag > 0);
    SearchSpace space = {0};
    Error err;
    for (int i = 4; i < argc; i++)
        if (!search_space_add(&space, argv[i], &err)) return error_report(&err, "tpe");

    SearchPoint *points = NEW_ARRAY(SearchPoint, trials);
    double *losses = NEW_ARRAY(double, trials);
    for (int trial = 0; trial < trials; trial++) {
        int scored = MAX(0, trial + 1 - (int)lag);
        for (int i = scored - 1; i > 0 && losses[i] < losses[i - 1]; i--) {
            SearchPoint point = points[i];
            double loss = losses[i];
            points[i] = points[i - 1], losses[i] = losses[i - 1];
            points[i - 1] = point, losses[i - 1] = loss;
        }
        points[trial] = tpe_propose(&space, (uint64_t)seed, trial, points, trial, scored);
        losses[trial] = ask(&space, &points[trial]);
    }
    free(points);
    free(losses);
    search_space_free(&space);
    return 0;
}
