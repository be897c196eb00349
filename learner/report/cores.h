// Says once, early in a run, about how many actor cores would keep its learner busy.
#pragma once

#include "learner/rounds/rounds.h"

// Starts as {0}.
typedef struct {
    int64_t trained_rounds;
    double busy_seconds; // of all those but the first, which also fills caches and records graphs
    bool said;
} CoreEstimate;

// `busy_seconds` is 0 for a round without updates.
void cores_note_round(CoreEstimate *estimate, double busy_seconds);

// Is silent until enough training has been timed, and with run.lag=0, where no number is enough.
void cores_advise(CoreEstimate *estimate, const RoundsStatus *status, const RunShape *shape);
