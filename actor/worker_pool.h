// An actor's threads and the work that they share, for one connection. The learner's messages go
// in and the replies come out; there is no socket inside. One thread makes all these calls.
#pragma once

#include "actor/env/plugin.h"
#include "common/compute/device.h"
#include "common/wire/message.h"

typedef struct {
    int threads;
    Isa isa;
    bool compress;              // segments, if that saves time
    int bell;                   // signalled when there is a reply
    const AllowedEnvs *allowed; // may be NULL
} WorkerPoolSetup;

typedef struct WorkerPool WorkerPool;

WorkerPool *worker_pool_open(const WorkerPoolSetup *setup, Error *err);

// Asks the threads to stop after their present steps and to close the environments, and says
// whether they all have. No message may come after that.
bool worker_pool_stop(WorkerPool *pool);
bool worker_pool_is_playing(WorkerPool *pool); // whether a thread is still in a job
void worker_pool_close(WorkerPool *pool);      // once it has stopped

// Fails if the message breaks the protocol.
bool worker_pool_receive(WorkerPool *pool, const Message *message, Error *err);
bool worker_pool_next_reply(WorkerPool *pool, Message *reply); // the caller owns its payload

// The watchdog. If a call of the environment has lasted too long, fills in the report. That thread
// can never be stopped, so the process must start again.
bool worker_pool_is_stuck(WorkerPool *pool, Message *report, double now);
