// A run, from its settings to its last file. run_start.c puts it together, and run.c is its loop.
#pragma once

#include "learner/contest.h"
#include "learner/device_choice.h"
#include "learner/hub/hub.h"
#include "learner/report/report.h"
#include "learner/run_dir.h"
#include "learner/shelf.h"

typedef struct {
    Endpoint endpoint;
    const char *directory; // may be NULL
    int local_actors;
} RunOptions;

// Starts as {.experiment = experiment}.
typedef struct {
    Experiment *experiment;
    RunDir dir;
    Hub *hub;
    const Description *description;
    Device *device;
    DeviceReason device_reason;
    Trainer *trainer;
    Report *report;
    Shelf latest_file, best_file;

    Version version; // the newest
    int64_t taken;   // rounds that have gone to the trainer
    // [TRAINER_QUEUE, shards], by round: the segments of those that it has not finished
    Delivery *deliveries;
    Segment *segments;
    Contest contest;
    bool finished;
} Run;

// All that can be refused is refused here, before any training.
bool run_start(Run *run, const RunOptions *options, Error *err);
bool run_train(Run *run, Error *err);
void run_close(Run *run);

// Makes the trainer's result the run's newest version.
void run_adopt(Run *run, const RoundResult *result);
// False if a signal has asked the run to stop, or the hub has failed.
bool run_may_go_on(Run *run, Error *err);
