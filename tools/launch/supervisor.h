// Runs one learner and its local actors, until the learner ends.
#pragma once

#include "common/base/error.h"

enum { SUPERVISOR_MAX_ACTORS = 1024 };

typedef struct {
    char *const *learner, *const *actor; // command lines that end with NULL
    int actors;
    double
        first_delay; // seconds before restarting an actor; it doubles while the actor keeps dying
    double grace;    // seconds that the learner has to end once no actor is left
    int learner_socket; // a descriptor that only the learner inherits, or 0
} Supervision;

// An actor that exits with 0 was dismissed and one that exits with 2 was refused; any other end
// is a death, and it is restarted. A request to stop (signals.h) goes on to the learner alone, and
// the actors get theirs once it has ended. If the learner exits with a status other than 0, that is
// err->status and there is no text, since it has said why. No child is left on return.
bool supervise(const Supervision *plan, Error *err);
