// Runs many trainings, each as a child `rondo train`: packed over the cores and within memory, one
// at a time on each GPU, and through srun in a Slurm allocation. Where a job runs changes none of
// its bits. No job outlives this process. Use one pool at a time, from the main thread.
#pragma once

#include "common/base/error.h"

enum { JOBS_MAX = 1024 }; // at once

#define JOBS_OPTION \
    { "jobs", "N", "the most runs at once (default: one for each core, GPU or Slurm task)" }

typedef struct {
    int jobs;           // the most at once; 0 for as many as fit
    int total;          // how many could ever run at once, so that few get more cores; 0 if many
    const char *device; // their run.device; NULL for auto
} JobPoolSetup;

typedef enum {
    JOB_FINISHED,
    JOB_REFUSED, // a bad setting or a bad input file
    JOB_DIVERGED,
    JOB_FAILED,
    JOB_STOPPED, // by jobs_kill, or by a request to stop this process; it can be resumed
} JobEnding;

typedef struct {
    int id;
    JobEnding ending;
    bool started; // as jobs_has_started
    Error error;  // unless it finished: its exit status, and what it said
} JobResult;

typedef struct JobPool JobPool;

// Also calls signals_catch. After a request to stop (signals_caught), jobs_wait starts nothing
// more, has the running jobs save a checkpoint, and returns every job as it ends.
JobPool *jobs_open(const JobPoolSetup *setup, Error *err);
void jobs_close(JobPool *pool); // kills what is still running

// Queues `rondo train WORDS... --run-dir DIRECTORY`, which resumes a run that is there. NULL ends
// `words`, and both are copied. Jobs start in this order. What a job prints is added to train.log
// in its directory, and each distinct warning is also shown once.
void jobs_add(JobPool *pool, int id, const char *const *words, const char *directory);

// Starts what fits, and waits at most `seconds` for a job to end. Returns whether one did; each job
// is returned exactly once. Returns false at once if none is pending.
bool jobs_wait(JobPool *pool, double seconds, JobResult *result);

// Ends a job without a checkpoint. jobs_wait returns it once it has let go of its directory.
void jobs_kill(JobPool *pool, int id);

int jobs_pending(const JobPool *pool);  // added, and not yet returned
int jobs_running(const JobPool *pool);  // those of them that have a process
int jobs_capacity(const JobPool *pool); // the most at once, as far as is known yet

// The share of its steps that a pending job has taken, from 0 to 1.
double jobs_progress(const JobPool *pool, int id);

// Whether a pending job has accepted its settings, written its config.ini and begun to train.
bool jobs_has_started(const JobPool *pool, int id);
