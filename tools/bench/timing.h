// Times pieces of work against each other.
#pragma once

#include "common/base/portable.h"

enum { TIMING_MAX_CONTENDERS = 4 };

typedef struct {
    void (*run)(void *context);
    void *context;
    double seconds; // the result: the median time of one run
} Contender;

// The contenders take short turns, so that a change in the machine's speed or load meets them all
// alike. It takes about a twentieth of a second for each, unless single runs are long.
void timing_compare(Contender *contenders, int count);
