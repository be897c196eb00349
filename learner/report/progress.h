// How a run is going, in words for people.
#pragma once

#include "learner/report/limit.h"

typedef struct {
    char text[256];
} ProgressLine;

// About 120 columns. The rates, and so the time left, are those of the `recent` interval.
ProgressLine progress_line(const RunStats *run_stats, const Interval *recent, int64_t rounds,
                           Limit limit);

// Says on the console how the whole run went.
void progress_say_closing(const RunStats *run_stats, Limit limit, bool finished);
