// A head turns a network's outputs into actions.
#pragma once

#include "common/policy/policy.h"

typedef struct {
    const char *name; // in JSON
    bool continuous;  // the kind of action that it gives
    int (*output_count)(const Spaces *spaces);
    // `outputs` is [batch->count, output_count], and finite. Greedy if `exploration` is NULL.
    bool (*act)(const PolicyBatch *batch, const float *outputs, const Spaces *spaces,
                const Exploration *exploration, Error *err);
} Head;

enum { HEAD_KINDS = HEAD_EPSILON_GREEDY + 1 };
extern const Head heads[HEAD_KINDS];
