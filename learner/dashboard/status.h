// A run at one moment, as plain data that one thread hands to another, and its two formats: JSON
// and Prometheus.
#pragma once

#include "learner/report/limit.h"
#include "learner/report/metrics.h"
#include "learner/server/server.h"

// What does not change while the learner runs.
typedef struct {
    Path directory;
    Config settings; // resolved
    int64_t planned_steps;
    double memory_bound, actor_memory; // in bytes, as announced
} RunFacts;

typedef struct {
    Path location;      // of the run directory, which may have been moved
    Metrics training;   // with the rates of the recent interval
    Metrics evaluation; // the latest; empty before the first
    EvalSummary best;
    Interval run, recent;
    Limit limit;
    int actor_count;
    ActorStatus actors[MAX_ACTORS]; // last, since only those in use are copied
} Status;

void status_copy(Status *out, const Status *status);

// The page's data.
json_t *status_to_json(const Status *status, const RunFacts *facts);

// The text format of Prometheus. Counters leave out `resumed`, the run before this start:
// Prometheus takes any fall for a fall to 0, and after a crash would count all earlier steps again.
void status_write_metrics(Buffer *out, const Status *status, const Interval *resumed,
                          const RunFacts *facts);
// The same before the first actor has come, so that an alert on a counter has a series to see.
void status_write_starting_metrics(Buffer *out);
