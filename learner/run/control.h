// --control: a socket over which another program follows a run, and holds it between two rounds.
// It decides only when the learner waits and where it stops, so it cannot change a result.
// docs/architecture.md describes the lines that it carries.
#pragma once

#include "common/base/json.h"

enum { CONTROL_LINE_SIZE = 64 };

typedef struct {
    int socket;           // 0 if the run has no controller
    int64_t hold_version; // the learner goes no further; at first 0, so it is held at its start
    bool awaits_scores;   // the hold begins once no evaluation is pending
    bool has_started;
    Error stop;          // why the run is to stop, if its status is set
    double next_check;   // for a controller that has gone, in host_seconds
    json_t *evaluations; // those applied since the last report, or NULL
} Control;
