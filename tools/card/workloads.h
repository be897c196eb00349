// The updates that the card's report looks at, at the size that was asked for.
#pragma once

#include "tools/card/card.h"
#include "tools/workload/workload.h"

enum { CARD_MAX_WORKLOADS = 64 };

// It must not be copied.
typedef struct {
    Workload workload;
    char settings[1024];
} CardWorkload;

// These give NULL past the last. The main ones are those that PyTorch races; they come first, and
// the others of `rondo bench updates` follow.
const char *card_main_workload_name(const CardRequest *request, int index);
const char *card_workload_name(const CardRequest *request, int index);

void card_workload(CardWorkload *out, const CardRequest *request, int index);
