// `rondo bench card`: checks and times one GPU, offline and in a bounded time, and writes a report.
#pragma once

#include "common/base/error.h"

enum { CARD_SECONDS = 530 };

typedef struct {
    const char *device; // "cuda" or "cuda:N"
    const char *python; // NULL for the active one
    const char *output; // NULL for a new card-report-N.txt
    int seconds;        // for all the parts together
    bool small;         // tiny sizes, which try each part but measure nothing of use
} CardRequest;

// Without a usable card it fails with the reason, and writes nothing. Otherwise it runs every part,
// and fails if any did.
bool bench_card(const CardRequest *request, Error *err);
