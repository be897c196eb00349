// A run's bottleneck, and what its user can change.
#pragma once

#include "learner/report/run_stats.h"

typedef enum {
    LIMIT_LEARNER,
    LIMIT_EVALUATION,
    LIMIT_NO_ACTORS,
    LIMIT_ACTORS,
    LIMIT_SHARDS, // every shard has a thread already, so more actors would stand idle
    LIMIT_NETWORK,
    LIMIT_SHORT_ROUNDS, // too short to hide a round trip
    LIMIT_CHECKPOINTS,
    LIMIT_WARM_UP, // no update yet, so nothing can be said of the run's speed
    LIMIT_KINDS
} Limit;

typedef struct {
    const char *name;   // "learner", "evaluation", "actors", "network", "checkpoints" or "warm-up"
    const char *hint;   // for the progress line
    const char *advice; // in full
} LimitWords;

extern const LimitWords limit_words[LIMIT_KINDS];

// `updates` counts those of the whole run.
Limit limit_find(const Interval *interval, int64_t updates, const RoundsStatus *status,
                 const RunShape *shape);

Limit report_limit(const Report *report, const RoundsStatus *status); // of the last few seconds
