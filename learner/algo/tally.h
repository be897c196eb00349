// What the device notes down as it updates. The host looks at a copy once a round.
#pragma once

#include "common/base/portable.h"

enum { MAX_GAUGES = 16 };

typedef struct {
    int64_t updates; // since the run began
    int64_t round_updates;
    double sums[MAX_GAUGES]; // over the round's updates
    int64_t fault_update;    // the first with a gauge that was not finite, counted from 1; or 0
    int fault_gauge;
} Tally;
