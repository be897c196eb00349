// What one job prints: its state, its warnings and its error, and all of it for its train.log.
#pragma once

#include "common/base/files.h"
#include "common/config/config.h"

// Starts as {.pipe = FD, .directory = DIR}.
typedef struct {
    int pipe; // does not block; -1 once every writer has closed it
    const char *directory;

    bool started, on_gpu;
    double memory, progress;
    Error error; // the line that best explains a failure
    int error_rank;

    int log;        // 0 until the run has a directory
    Buffer line;    // not yet whole
    Buffer waiting; // for the log
} JobOutput;

// Takes what is there. `shown` has the warnings of all jobs so far, as its keys.
void job_output_read(JobOutput *output, Config *shown);

// A job that never started has no log, so what its environment printed is shown instead.
void job_output_close(JobOutput *output, Config *shown);
