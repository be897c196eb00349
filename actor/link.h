// One connection to the learner, from the greeting to its end. It runs on the main thread, which
// does no other work, and so answers however long a segment takes.
#pragma once

#include "actor/worker_pool.h"
#include "common/wire/endpoint.h"

typedef struct {
    Endpoint endpoint;
    const char *name; // for the learner's log
    bool quiet;
    int wait_seconds; // for a learner to answer
    WorkerPoolSetup pool;
} LinkSetup;

typedef enum {
    LINK_OPEN,
    LINK_LOST,      // connect again
    LINK_STUCK,     // an environment hangs: start the process again
    LINK_DISMISSED, // the run is finished
    LINK_STOPPED,   // by a signal
    LINK_FAILED,    // refused, or unable to go on; `err` has the exit status
} LinkState;

// `err` says why the connection ended.
LinkState link_serve(const LinkSetup *setup, Error *err);
