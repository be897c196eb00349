// A run at one moment, as plain data that one thread hands to another, and its two spellings.
#pragma once

#include "learner/hub/hub.h"
#include "learner/report/figures.h"
#include "learner/report/limit.h"

// What does not change while the learner runs.
typedef struct {
    Path directory;
    Config settings; // resolved
    int64_t planned_steps;
    double memory_bound, actor_memory; // in bytes, as announced
} RunFacts;

typedef struct {
    Figures training;   // with the rates of the recent stretch
    Figures evaluation; // the latest; empty before the first
    Evaluation best;
    Stretch run, recent;
    Limit limit;
    int actor_count;
    ActorStatus actors[MAX_ACTORS]; // last, since only those in use are copied
} Status;

void status_copy(Status *out, const Status *status);

// The page's data.
json_t *status_to_json(const Status *status, const RunFacts *facts);

// The text format of Prometheus.
void status_write_metrics(Buffer *out, const Status *status, const RunFacts *facts);
