// The named numbers that make up a line of a report, whatever format it is then written in.
#pragma once

#include "learner/report/run_stats.h"

enum { METRICS_MAX = 16 + SPACES_MAX_METRICS + MAX_TRAIN_METRICS, METRIC_NAME_SIZE = 48 };

typedef struct {
    char name[METRIC_NAME_SIZE];
    double value; // NaN where there is none yet
    bool is_count;
} Metric;

// No two have the same name: an environment's or an algorithm's that would clash with another is
// prefixed with "env." or "algo.".
typedef struct {
    int count;
    Metric items[METRICS_MAX];
} Metrics;

// Counts are since the run began. Rates and training metrics are those of the interval.
void metrics_of_training(Metrics *out, const RunStats *run_stats, const Interval *interval,
                         const ReportSetup *setup);

// Named as `rondo eval --json` names them.
void metrics_of_evaluation(Metrics *out, const EvalSummary *evaluation, const ReportSetup *setup);

// A line of episodes.jsonl. `results` is the episode's row.
void metrics_of_episode(Metrics *out, int64_t number, int64_t steps, const float *results,
                        const Spaces *spaces);

// An object, in the list's order. A value that is not finite becomes null.
json_t *metrics_to_json(const Metrics *metrics);
json_t *best_evaluation_to_json(const EvalSummary *best); // null if there is none
