// The real trainer on synthetic segments, with no actors or sockets: what the self-test compares
// and the benchmark times.
#pragma once

#include "learner/settings/experiment.h"
#include "learner/trainer.h"

typedef struct {
    const char *name;     // NULL ends a table
    const char *settings; // words as `rondo train` takes them, but unquoted, and none for env.*
    Spaces spaces;
} Workload;

// The updates that `rondo bench updates` times, at the sizes of real runs.
extern const Workload benchmark_workloads[];
const Workload *benchmark_workload(const char *name); // or NULL

// Free the experiment whether or not this succeeds.
bool workload_read_settings(Experiment *experiment, const Workload *workload, Error *err);

// It must not move while open.
typedef struct {
    const Spaces *spaces;
    Experiment experiment;
    Trainer *trainer;
    Buffer *bytes;     // [shards]
    Segment *segments; // [shards]  of the round that was made last
} SyntheticRun;

// Close it whether or not this succeeds.
bool synthetic_run_open(SyntheticRun *run, const Workload *workload, Device *device, Error *err);
void synthetic_run_close(SyntheticRun *run);

// Makes run->segments, and checks them as the learner checks an actor's.
bool synthetic_run_make_round(SyntheticRun *run, int64_t round, Error *err);

// Trains until `rounds` more rounds have made updates. `result` is the last round's, or zeros.
bool synthetic_run_train(SyntheticRun *run, RoundResult *result, int rounds, Error *err);
