// All that the report remembers of a run. learner/checkpoint/fields.c stores each member.
#pragma once

#include "learner/report/report.h"

enum {
    RECENT_EPISODES = 100,
    EPISODE_MAX_WIDTH = EPISODE_FIGURES + SPACES_MAX_FIGURES,
    GAUGE_NAME_SIZE = 32,
};

// Sums over a part of the run. Starts as {0}.
struct Stretch {
    int64_t rounds, steps, updates;
    double seconds, busy_seconds, waited_seconds[WAIT_KINDS];
    double gauge_sums[TRAINER_MAX_GAUGES]; // over the updates
};

extern const char *const wait_names[WAIT_KINDS]; // as keys of summary.json

typedef struct {
    int64_t steps;
    double means[EPISODE_MAX_WIDTH]; // of each column of the episodes' results
    double standard_error;           // of the mean return; 0 for a single episode
    bool exists;
} Evaluation;

typedef enum { JOURNAL_METRICS, JOURNAL_EVALUATIONS, JOURNAL_KINDS } JournalKind;
extern const char *const journal_names[JOURNAL_KINDS];

// Starts as {0}.
struct Ledger {
    Stretch run, line; // since the start; since the last line of metrics
    int64_t episodes;
    float recent[RECENT_EPISODES][EPISODE_MAX_WIDTH]; // episode n is row n % RECENT_EPISODES
    Exploration exploration;
    int gauge_count;
    char gauge_names[TRAINER_MAX_GAUGES][GAUGE_NAME_SIZE];
    Evaluation latest, best;
    bool episodes_lost;
    int64_t journal_bytes[JOURNAL_KINDS]; // how much of each file this accounts for
};

// For one that comes from a file: whether it is safe to use.
bool ledger_is_sound(const Ledger *ledger);

void stretch_add(Stretch *sum, const Stretch *part);
double stretch_rate(const Stretch *stretch, double amount); // for each second; 0 if none has passed
double stretch_busy(const Stretch *stretch);                // 0 to 1

// Notes a round's episodes, in shard order, and returns its sums for the caller to add up.
Stretch ledger_note_round(Ledger *ledger, const RoundResult *result, const Segment *segments,
                          const RunShape *shape, int width);

// Of one column of the recent episodes' results; NaN if none of them has a value.
double ledger_recent_mean(const Ledger *ledger, int column);

// `scores` is [count, width].
Evaluation evaluation_of(int64_t steps, const float *scores, int64_t count, int width);
