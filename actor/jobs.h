// The three kinds of work that an actor's thread does. Each makes one reply, and takes no lock.
#pragma once

#include "actor/env/plugin.h"
#include "actor/rollout/evaluator.h"
#include "actor/rollout/shard.h"
#include "common/policy/handshake.h"
#include "common/wire/message.h"

// What a connection has agreed on. Each part is set once, before any job that reads it exists.
typedef struct {
    Handshake handshake;
    Task *task;
    Task *eval_task; // NULL if evaluations play `task`
    RunPlan plan;
    bool compress;
    const AllowedEnvs *allowed;
} Agreement;

typedef struct {
    bool filled;
    int64_t version;
    uint64_t hash;
    Blob *values;
    Exploration exploration;
} Weights;

typedef enum { JOB_DESCRIBE, JOB_SHARD, JOB_EVALUATION } JobKind;

typedef struct ActorJob {
    struct ActorJob *next;
    JobKind kind;
    uint64_t id;
    bool running, released;
    const void *opener; // the worker that first ran it

    int index;     // the shard, or the first episode
    int64_t round; // a shard's next
    bool once;     // the lease ends with that round
    Blob *state;   // until the shard is open
    Shard *shard;

    int episodes;
    Evaluator *evaluator;
    double seconds;  // spent on this evaluation so far
    Weights weights; // an evaluation's; a shard's while it runs
} ActorJob;

// The state of one worker thread.
typedef struct {
    Isa isa;
    Policy *policy;
    Buffer segment;
    WatchdogCounter watchdog_counter;
    const atomic_bool *stopping; // as in Acting
} WorkerState;

// Each leaves `reply` alone if it fails.
bool job_describe(Message *reply, Agreement *agreement, WorkerState *worker_state, Error *err);
bool job_act(Message *reply, ActorJob *job, const Agreement *agreement, WorkerState *worker_state,
             Error *err);
// Also leaves it alone if it stops early, which it does as soon as *news is no longer `seen`.
bool job_evaluate(Message *reply, ActorJob *job, const Agreement *agreement,
                  WorkerState *worker_state, const atomic_uint *news, unsigned seen, Error *err);

void job_free(ActorJob *job);
void worker_state_free(WorkerState *worker_state);
