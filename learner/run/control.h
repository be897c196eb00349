// --control: a socket over which another program follows a run, and holds it between two rounds.
// It decides only when the learner waits and where it stops, so it cannot change a result.
//
// The learner is held before its first round. Its network thread keeps the actors meanwhile, so no
// time-out passes. If the socket closes, the run saves and stops. A held learner takes these lines:
//
//   line         answer         does
//   until STEPS  hold           trains to the first round that reaches STEPS, or to the last
//   evaluations  hold           waits for the pending ones, so that the actors' speed cannot matter
//   policy       policy|failed  sends this round's policy file, after a line with its "bytes"
//   checkpoint   saved|failed   writes the checkpoint and the policy files
//   go           end            trains to the end
//   stop         end            saves and exits with 1; after the last round, finishes
//
// Each line from the learner is a JSON object, named by its "event":
//
//   start     comes first: directory, total_steps, envs, rollout
//   progress  comes ten times a second, unless the reader is behind: metrics, evaluations (those
//             applied since the last report), best_evaluation, pending_evaluations
//   hold      has the same
//   end       has the same if the run started, and always error and resumable
//
// The lines that the learner prints then begin with [rondo] or [rondo warning].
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
