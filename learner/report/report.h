// What a run tells its user: metrics.jsonl, evaluations.jsonl, summary.json and the progress line.
// Nothing here affects the result.
#pragma once

#include "learner/rounds/rounds.h"
#include "learner/settings/experiment.h"
#include "learner/trainer.h"

typedef enum { WAIT_SEGMENTS, WAIT_EVALUATION, WAIT_CHECKPOINT, WAIT_KINDS } WaitKind;

typedef struct Ledger Ledger;
typedef struct Stretch Stretch;

typedef struct {
    const Ledger *resumed; // is copied; may be NULL
    const char *directory;
    const Experiment *experiment;
    const Spaces *spaces;
    const Device *device;
    double multiply_adds; // in one update
    HeadKind head;        // of the policy
    bool unrepeatable;    // the environment
} ReportSetup;

typedef struct Report Report;

// The run's clock starts here. What the setup points to must outlive the report.
Report *report_open(const ReportSetup *setup, Error *err);
void report_close(Report *report);

const Ledger *report_ledger(const Report *report);  // for a checkpoint
const Stretch *report_recent(const Report *report); // the last few seconds
const ReportSetup *report_setup(const Report *report);

// A trained round, with its [shards] segments.
bool report_round(Report *report, const RoundResult *result, const Segment *segments, Error *err);

// `scores` is [eval.episodes, episode_width].
bool report_evaluation(Report *report, int64_t version, const float *scores, bool is_best,
                       Error *err);

// Time in which the learner had nothing to compute.
void report_waited(Report *report, WaitKind kind, double seconds);

// Call the second whenever the first is true.
bool report_progress_due(const Report *report);
void report_progress(Report *report, const RoundsStatus *status);

// Writes summary.json and says how the run went. `finished` unless it was stopped early.
bool report_finish(Report *report, bool finished, Error *err);
