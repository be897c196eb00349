// An environment that stands between an env runner and another environment. It lends the other one
// marked buffers, and so finds what training has no time to look for: values out of bounds, frames
// left unwritten, and writes that land in the wrong place.
#pragma once

#include "actor/env/task.h"
#include "tools/check/crash_monitor.h"

enum { INSPECTOR_MAX_ENVS = 4 };

// A hash of each part of what one environment has returned.
enum { PART_OBSERVATION, PART_REWARD, PART_STATUS, PART_MASK, PART_METRICS, PARTS };
typedef struct {
    uint64_t parts[PARTS];
} Digest;

// Serves one vector. The caller sets the first three, and the rest starts as zeros.
typedef struct {
    const Task *task;
    CrashMonitor *monitor;
    bool bright; // u8 frames arrive full of the field's `high`, and not of its `low`

    Task stand_in;
    RondoEnv functions;
    void *vector;                       // the other environment's
    Digest digests[INSPECTOR_MAX_ENVS]; // since the caller last cleared them
    uint64_t begun[INSPECTOR_MAX_ENVS]; // the agents that have had their first observation
    int64_t rewarded;
    uint64_t last_seen; // a hash of the latest frames, or 0
    bool varied;        // they have not always been the same
} Inspector;

// The task to open an env runner on. The inspector must not move while that is open.
const Task *inspector_task(Inspector *inspector);
