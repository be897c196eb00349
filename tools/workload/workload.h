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

// Free the experiment whether or not this succeeds.
bool workload_read_settings(Experiment *experiment, const Workload *workload, Error *err);

// It must not move while open.
typedef struct {
    const Spaces *spaces;
    Experiment experiment;
    Trainer *trainer;
    Buffer *bytes;     // [shards]
    Segment *segments; // [shards]  of the round that was made last
} Drill;

// Close it whether or not this succeeds.
bool drill_open(Drill *drill, const Workload *workload, Device *device, Error *err);
void drill_close(Drill *drill);

// Makes drill->segments, and checks them as the learner checks an actor's.
bool drill_make_round(Drill *drill, int64_t round, Error *err);
