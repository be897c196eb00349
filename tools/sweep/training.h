// A sweep's trainings as jobs: each is followed, stopped early, and tried again if it is killed.
// How one ends does not depend on when it runs, or on how far its process got.
#pragma once

#include "common/config/options.h"
#include "learner/settings/experiment.h"
#include "tools/jobs/jobs.h"
#include "tools/jobs/status_line.h"
#include "tools/sweep/sweep.h"

typedef enum { TRAINING_NEW, TRAINING_RUNNING, TRAINING_KILLED, TRAINING_ENDED } TrainingStage;

// It must not move while it runs.
typedef struct Training {
    // The caller sets these, and the run's variant and seed.
    const SearchPoint *point; // NULL for the untuned settings
    char name[64];            // of its directory, within the sweep's
    int visible;              // trials that may stop it early
    bool only_starts;         // it has finished once it has accepted its settings

    TrainingStage stage;
    TrialRun run;
    Error error; // if it failed

    struct Training *next;
    int job, failures, mishaps;
    TrialEnding broke_as;
    int64_t steps, horizon, eval_steps;
    int64_t short_steps; // not 0 while a run that broke is repeated up to there
    size_t bytes_read;   // of its evaluations
} Training;

typedef struct {
    Sweep *sweep;
    const Arguments *arguments;
    const Folder *folder;
    JobPool *pool;
    Training *first; // of those that have a job
    int jobs_added;
    StatusLine status;
} Runner;

// The words of `rondo train`. Starts as {0}.
typedef struct {
    Arguments arguments;
    char *owned[OPTIONS_MAX_WORDS];
    int owned_count;
} TrainingWords;

// The user's plain words, then the variant's settings, then the point's.
void training_words(TrainingWords *words, const Runner *runner, const SearchPoint *point,
                    int variant);
void training_words_free(TrainingWords *words);

// These fail only if the sweep cannot go on. A training that is refused ends as failed.
bool runner_start(Runner *runner, Training *training, Error *err);
bool runner_wait(Runner *runner, Error *err); // briefly
void runner_cancel(Runner *runner, Training *training);
// Ends every job, so that the trainings may be freed. After a request to stop, each saves first.
void runner_drain(Runner *runner);

bool runner_has_room(const Runner *runner);
void runner_progress(Runner *runner, bool is_last, const char *text);
