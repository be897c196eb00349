// The three kinds of work that an actor's thread does. Each makes one reply, and takes no lock.
#pragma once

#include "actor/env/plugin.h"
#include "actor/shard.h"
#include "actor/trial.h"
#include "common/policy/briefing.h"
#include "common/wire/message.h"

// What a connection has agreed on. Each part is set once, before any job that reads it exists.
typedef struct {
    Briefing briefing;
    Task *task;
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

typedef enum { JOB_DESCRIBE, JOB_SHARD, JOB_TRIAL } JobKind;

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
    Trial *trial;
    double seconds;  // that it has been played
    Weights weights; // a trial's; a shard's while it runs
} ActorJob;

// One thread's own.
typedef struct {
    Isa isa;
    Policy *policy;
    Buffer segment;
    Pulse pulse;
} Tools;

// Each leaves `reply` alone if it fails.
bool job_describe(Message *reply, Agreement *agreement, Tools *tools, Error *err);
bool job_act(Message *reply, ActorJob *job, const Agreement *agreement, Tools *tools, Error *err);
// Also leaves it alone if it stops early, which it does as soon as *news is no longer `seen`.
bool job_evaluate(Message *reply, ActorJob *job, const Agreement *agreement, Tools *tools,
                  const atomic_uint *news, unsigned seen, Error *err);

void job_free(ActorJob *job);
void tools_free(Tools *tools);
