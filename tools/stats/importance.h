// Which settings mattered in a sweep.
#pragma once

#include "common/base/portable.h"

enum { IMPORTANCE_MAX_SETTINGS = 32 };

typedef struct {
    int trials, settings;
    // For each setting, its number of unordered choices, or 0 for a range.
    const int *choices;
    // [trials, settings]: a choice's index, or a place in a range from 0 to 1 (dimension_position).
    const double *positions;
    const double *scores; // only their order counts; one that is not finite ranks last
} ImportanceData;

typedef struct {
    bool known;       // false under 20 trials, or if the settings predict the scores poorly
    double explained; // the share of the ranks' variance that is predicted for trials held out
    double shares[IMPORTANCE_MAX_SETTINGS]; // they add up to 1, if known
} Importance;

Importance importance_measure(const ImportanceData *data);
