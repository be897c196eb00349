// A head turns a network's outputs into actions.
#pragma once

#include "common/policy/policy.h"

typedef struct {
    Device *device; // a CPU
    const Spaces *spaces;
    const float *outputs;        // [batch->count, output_count], and finite
    const float *log_deviations; // [actions.count], if actions are continuous
} HeadInput;

typedef struct {
    const char *name; // in JSON
    bool continuous;  // the kind of action that it gives
    int (*output_count)(const Spaces *spaces);
    // Greedy if `exploration` is NULL.
    bool (*act)(const PolicyBatch *batch, const HeadInput *in, const Exploration *exploration,
                Error *err);
} Head;

enum { HEAD_KINDS = HEAD_SQUASHED_GAUSSIAN + 1 };
extern const Head heads[HEAD_KINDS];
