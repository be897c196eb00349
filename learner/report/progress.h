// How a run is going, in words for people.
#pragma once

#include "learner/report/limit.h"

typedef struct {
    char text[256];
} ProgressLine;

// About 120 columns. The rates, and so the time left, are those of the `recent` stretch.
ProgressLine progress_line(const Ledger *ledger, const Stretch *recent, int64_t rounds,
                           Limit limit);

// Says on the console how the whole run went.
void progress_say_closing(const Ledger *ledger, Limit limit, bool finished);
