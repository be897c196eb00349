#include "tools/bench/timing.h"

#include <stdlib.h>

#include "common/base/error.h"
#include "common/base/host.h"

// A turn is long beside a reading of the clock, and short beside the scheduler's time slice: so on
// a busy machine most turns still run undisturbed.
#define TURN_SECONDS 400e-6
enum { TURNS = 61 };

static double time_runs(const Contender *contender, int runs) {
    double start = host_seconds();
    for (int i = 0; i < runs; i++) contender->run(contender->context);
    return host_seconds() - start;
}

// Of two tries, either may be cold or interrupted.
static double quicker_try(const Contender *contender, int runs) {
    double first = time_runs(contender, runs), second = time_runs(contender, runs);
    return MIN(first, second);
}

static int runs_per_turn(const Contender *contender) {
    int runs = 1;
    while (quicker_try(contender, runs) < TURN_SECONDS) runs *= 2;
    return runs;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void timing_compare(Contender *contenders, int count) {
    CHECK(count <= TIMING_MAX_CONTENDERS);
    int runs[TIMING_MAX_CONTENDERS];
    double seconds[TIMING_MAX_CONTENDERS][TURNS];
    for (int i = 0; i < count; i++) runs[i] = runs_per_turn(&contenders[i]);
    for (int turn = 0; turn < TURNS; turn++)
        for (int i = 0; i < count; i++)
            seconds[i][turn] = time_runs(&contenders[i], runs[i]) / runs[i];
    for (int i = 0; i < count; i++) {
        qsort(seconds[i], TURNS, sizeof(double), ascending);
        contenders[i].seconds = seconds[i][TURNS / 2];
    }
}
