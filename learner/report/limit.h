// What keeps a run from going faster, and what its user can change.
#pragma once

#include "learner/report/ledger.h"

typedef enum {
    LIMIT_LEARNER,
    LIMIT_EVALUATION,
    LIMIT_NO_ACTORS,
    LIMIT_ACTORS,
    LIMIT_SHARDS, // every shard has a thread already, so more actors would stand idle
    LIMIT_NETWORK,
    LIMIT_SHORT_ROUNDS, // too short to hide a round trip
    LIMIT_KINDS
} Limit;

typedef struct {
    const char *name;   // "learner", "evaluation", "actors" or "network"
    const char *hint;   // for the progress line
    const char *advice; // in full
} LimitWords;

extern const LimitWords limit_words[LIMIT_KINDS];

Limit limit_find(const Stretch *stretch, const RoundsStatus *status, const RunShape *shape);
