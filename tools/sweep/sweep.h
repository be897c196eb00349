// A sweep as its directory holds it:
//
//   sweep.json        the definition, which never changes
//   trials.jsonl      a line for each trial that has ended, in order of number
//   rescoring.jsonl   a line for each run on a fresh seed
//   result.json       the winner beside the untuned settings, once the sweep has finished
//   best.ini, report.html
//   trials/N/         the runs of the best few trials, and of those in progress
#pragma once

#include "common/base/folder.h"
#include "common/base/json.h"
#include "common/config/config.h"
#include "tools/stats/stats.h"
#include "tools/sweep/space.h"

enum {
    SWEEP_MAX_VARIANTS = 16,
    SWEEP_MAX_REPEATS = 16,
    SWEEP_MAX_SEEDS = 100, // for scoring again
    SWEEP_MAX_EVALUATIONS = 1000,
    UNTUNED = -1, // in place of a trial's number
};

typedef enum { ENDED_FINISHED, ENDED_STOPPED, ENDED_DIVERGED, ENDED_FAILED, ENDINGS } TrialEnding;
extern const char *const trial_ending_names[ENDINGS]; // "finished", "stopped", ...

typedef struct {
    int64_t steps;
    double mean_return;
} TrialEvaluation;

// One training. If it was stopped early, its curve ends at the evaluation that stopped it.
typedef struct {
    int variant;
    int64_t seed;
    TrialEnding ending;
    double score; // a mean return; NaN if it diverged or failed, and then it has no curve
    TrialEvaluation *curve;
    int count;
} TrialRun;

typedef struct {
    SearchPoint point;
    TrialEnding ending; // that of its last run
    // The mean of its runs' scores. With several variants it is the mean of their ranks among all
    // trials, from 0 to 1. NaN if it diverged or failed.
    double score;
    TrialRun *runs; // each variant in turn, `repeats` times, up to the first that did not finish
    int run_count;
    char *error; // why it failed, or NULL
} Trial;

typedef struct {
    json_t *json;    // as in sweep.json; the rest is read from it
    Config settings; // the preset or the file, then the overrides
    SearchSpace space;
    // What --across sets in each variant. Without it there is one, which sets nothing.
    Config variants[SWEEP_MAX_VARIANTS];
    int variant_count, repeats, lag;
    int64_t seed;
    bool grid, stops_early;
    bool scores_curve; // a score is the mean of all evaluations, and not of the last quarter
} SweepDefinition;

// One variant's scores on fresh seeds; NaN for a run that diverged or failed.
typedef struct {
    double best[SWEEP_MAX_SEEDS], untuned[SWEEP_MAX_SEEDS];
    SeedComparison comparison; // the first is the best trial
} Rescoring;

// Starts as {0}.
typedef struct {
    SweepDefinition definition;
    Trial *trials;
    int count;
    // The rest is known only if the sweep has finished with these trials.
    bool finished;
    int best, seeds; // `seeds` is 0 if nothing was scored again
    Rescoring rescorings[SWEEP_MAX_VARIANTS];
} Sweep;

bool sweep_is(const char *directory);
// Also reads a sweep that is running. Free it whether or not this succeeds.
bool sweep_read(Sweep *sweep, const char *directory, Error *err);
void sweep_free(Sweep *sweep);

// The numbers of the first `count` trials, best first: the finished ones by score, then those that
// were stopped, the latest first, then the rest. The caller frees it.
int *sweep_ranking(const Sweep *sweep, int count);

// "env.name=cartpole run.steps=30000", or nothing without --across.
void sweep_print_variant(Buffer *out, const SweepDefinition *definition, int variant);

// One sentence, with no full stop, on whether the best trial beat the untuned settings.
void sweep_print_conclusion(Buffer *out, const Sweep *sweep);
