// What a run tells its user: the files of JSON lines, summary.json and the progress line.
// Nothing here affects the result.
#pragma once

#include "common/base/folder.h"
#include "learner/rounds/rounds.h"
#include "learner/settings/experiment.h"
#include "learner/trainer.h"

typedef enum { WAIT_SEGMENTS, WAIT_EVALUATION, WAIT_CHECKPOINT, WAIT_KINDS } WaitKind;

typedef struct RunStats RunStats;
typedef struct Interval Interval;

typedef struct {
    const RunStats *resumed; // is copied; may be NULL
    const Folder *directory;
    const Experiment *experiment;
    const Spaces *spaces;
    const Device *device;
    double multiply_adds;  // in one update
    HeadKind head;         // of the policy
    bool unrepeatable;     // the environment
    bool episodes_overlap; // they are windows of one recorded series, as in trading
} ReportSetup;

typedef struct Report Report;

// The run's clock starts here. What the setup points to must outlive the report.
Report *report_open(const ReportSetup *setup, Error *err);
void report_close(Report *report);

// Waits until the lines so far are on the disk, as far as they can be. Any thread may call it.
void report_sync(const Folder *run);

const RunStats *report_run_stats(const Report *report); // for a checkpoint
const Interval *report_recent(const Report *report);    // the last few seconds
const ReportSetup *report_setup(const Report *report);

// A trained round, with its [shards] segments. This and the next fail only if a line cannot be
// written, and the run stats are updated even then.
bool report_round(Report *report, const RoundResult *result, const Segment *segments, Error *err);

// `scores` is [eval.episodes, evaluation_width].
bool report_evaluation(Report *report, int64_t version, const float *scores, bool is_best,
                       Error *err);

// Time in which the learner had nothing to compute.
void report_waited(Report *report, WaitKind kind, double seconds);

// Time that was the controller's, and so is part of no rate.
void report_held(Report *report, double seconds);

// Call the second whenever the first is true.
bool report_progress_due(const Report *report);
void report_progress(Report *report, const RoundsStatus *status);

// Writes summary.json and says how the run went. `finished` unless it was stopped early.
bool report_finish(Report *report, bool finished, Error *err);
