// All that the report remembers of a run. learner/checkpoint/fields.c stores each field.
#pragma once

#include "learner/report/report.h"

enum {
    RECENT_EPISODES = 100,
    EPISODE_MAX_WIDTH = EPISODE_METRICS + SPACES_MAX_METRICS,
    TRAIN_METRIC_NAME_SIZE = 32,
};

// Sums over a part of the run. Starts as {0}.
struct Interval {
    int64_t rounds, steps, updates;
    double seconds, busy_seconds, waited_seconds[WAIT_KINDS];
    double train_metric_sums[MAX_TRAIN_METRICS]; // over the updates
};

extern const char *const wait_names[WAIT_KINDS]; // as keys of summary.json

typedef struct {
    int64_t steps;
    double means[EPISODE_MAX_WIDTH]; // of each column of the episodes' results
    double standard_error;           // of the mean return; NaN if it cannot be known
    bool exists;
    SideResults sides[SIDES]; // without games unless it was a match
} EvalSummary;

static inline bool eval_summary_is_match(const EvalSummary *evaluation) {
    return side_games(&evaluation->sides[0]) > 0;
}

typedef enum { JSONL_LOG_METRICS, JSONL_LOG_EVALUATIONS, JSONL_LOG_KINDS } JsonlLogKind;
extern const char *const jsonl_log_names[JSONL_LOG_KINDS];

// Starts as {0}.
struct RunStats {
    Interval run, line; // since the start; since the last line of metrics
    int64_t episodes;
    float recent[RECENT_EPISODES][EPISODE_MAX_WIDTH]; // episode n is row n % RECENT_EPISODES
    Exploration exploration;
    int train_metric_count;
    char train_metric_names[MAX_TRAIN_METRICS][TRAIN_METRIC_NAME_SIZE];
    EvalSummary latest, best;
    bool episodes_lost;
    int64_t jsonl_log_bytes[JSONL_LOG_KINDS]; // how much of each file this accounts for
};

// For one that comes from a file: whether it is safe to use.
bool run_stats_is_valid(const RunStats *run_stats);

void interval_add(Interval *sum, const Interval *part);
double interval_rate(const Interval *interval,
                     double amount);            // for each second; 0 if none has passed
double interval_busy(const Interval *interval); // 0 to 1

// Notes a round's episodes, in shard order, and returns its sums for the caller to add up.
Interval run_stats_note_round(RunStats *run_stats, const RoundResult *result,
                              const Segment *segments, const RunShape *shape, int width);

// Of one column of the recent episodes' results; NaN if none of them has a value.
double run_stats_recent_mean(const RunStats *run_stats, int column);

// The mean return of the fewest of the newest episodes that cover over a tenth of the run's steps,
// and at most RECENT_EPISODES. Where episodes are long, the last hundred reach back too far.
double run_stats_recent_return(const RunStats *run_stats);

// `scores` is [count, width].
EvalSummary eval_summary_of(int64_t steps, const float *scores, int64_t count, int width);
