// One step of the card's report, in a process of its own. A bad address ruins a CUDA context and a
// hung kernel never returns, so only a process boundary keeps one step's failure from the next.
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "common/compute/device.h"
#include "tools/card/card.h"

typedef enum {
    STEP_PASSED,
    STEP_SKIPPED, // the host lacks something that it needs
    STEP_FAILED,
    STEP_OUT_OF_TIME,
    STEP_RESULTS
} StepResult;

typedef struct {
    const CardRequest *request;
    const char *scratch;    // a directory that is removed at the end
    double *update_seconds; // for each workload, or 0; shared by all the steps' processes
    int index;              // among its part's steps
    double due;             // in host_seconds: when a step that could go on for ever should end
} Step;

// Prints its findings. Unless it passes, `err` says why.
typedef StepResult StepBody(const Step *step, Error *err);

// Runs the body in a child, which is ended at `deadline` or when this process is asked to stop. All
// that it prints goes to standard output and to `report`, unless that is NULL.
StepResult step_run(StepBody *body, const Step *step, double deadline, FILE *report, Error *err);

// For a body:

static inline StepResult step_result(bool passed) { return passed ? STEP_PASSED : STEP_FAILED; }

Device *step_open_card(const Step *step, bool graphs, Error *err);

// Starts a program on the PATH. Its standard output goes to `output`, or to the report if that is
// -1. A program that does not exist skips the step.
StepResult step_spawn(pid_t *pid, const char *const *argv, int output, Error *err);
// Waits for it. Any exit status but 0 is a failure.
bool step_await(pid_t pid, const char *name, Error *err);
