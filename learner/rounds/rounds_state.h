// The state machine's own state, shared by rounds.c (events), dispatch.c (who gets which job) and
// grants.c (the messages that give a job).
#pragma once

#include "learner/rounds/placement.h"
#include "learner/rounds/rounds.h"

enum {
    NOBODY = -1,
    MAX_PARTS = 256,    // of one evaluation
    SUSPECT_DEATHS = 3, // a job that this many actors died on runs alone, to see if it is the cause
    JOB_INDEX_BITS = 16, // the low bits of a job's id are its index
};

// A shard's next round, or a part of an evaluation.
typedef struct {
    bool wanted;
    int holder;
    uint64_t id; // new for each grant
    int failures, deaths;
    int failed_on[POISON_FAILURES]; // the actor, for each of the failures

    int64_t round; // a shard's
    Blob *state;   // at that round
    bool releasing;
    int probation; // after a crash: rounds for which its leases last one segment

    int first, count; // a part's episodes
} ScheduledJob;

typedef struct {
    Version version;
    Blob *scores;
    int parts, parts_left; // it is cut into parts once there are actors
} PendingEvaluation;

// What an actor has in one of its slots.
typedef struct {
    bool filled;
    int64_t version;
    uint64_t hash;
} WeightSlot;

typedef struct {
    int threads; // 0 if there is no such actor
    int shards, parts, quota;
    bool relieved; // it has been asked to give up a shard
    int receipts_due;
    int64_t segments;
    double segment_seconds; // 0 until measured
    WeightSlot slots[MAX_SLOTS];
} ActorState;

// Measures how long the learner's network link takes to send the weights. The link counts as in use
// while any actor has yet to acknowledge a download with a receipt.
typedef struct {
    int receipts_due;
    double since;              // its last receipt, or the end of its last pause
    double seconds, downloads; // time in use, and downloads finished; both decay
} LinkMeter;

struct Rounds {
    RoundsSetup setup;
    RoundCosts costs;
    LinkMeter link;

    int64_t version, taken;            // the newest version; the next round to be taken
    Version versions[RUN_MAX_LAG + 1]; // by slot
    Delivery *inbox;                   // [lag + 1, shards], by round
    int delivered[RUN_MAX_LAG + 1];

    PendingEvaluation evaluations[MAX_PENDING_EVALUATIONS];
    int oldest_evaluation, pending_evaluations;
    double episode_seconds; // on one thread; 0 until measured
    int spare_evaluators;   // actors without shards that may be asked

    ScheduledJob *jobs; // the shards, then MAX_PARTS for each evaluation
    int job_count;
    uint64_t grants;

    ActorState actors[MAX_ACTORS];
    int actor_end; // above every actor that has ever joined
    bool must_place, newcomers, has_free_jobs;
    double placed_at, moved_at;

    const ScheduledJob *poisoned;
    char poison[1024];
};

static inline bool job_is_shard(const Rounds *rounds, const ScheduledJob *job) {
    return job - rounds->jobs < rounds->setup.shape.shards;
}

static inline ScheduledJob *evaluation_parts(const Rounds *rounds, int evaluation) {
    return rounds->jobs + rounds->setup.shape.shards + (ptrdiff_t)evaluation * MAX_PARTS;
}

static inline int part_evaluation(const Rounds *rounds, const ScheduledJob *part) {
    return (int)(part - evaluation_parts(rounds, 0)) / MAX_PARTS;
}

void grant_job(Rounds *rounds, ScheduledJob *job, int actor, double now);
void grant_version(Rounds *rounds, int64_t version, int actor, double now);
void revoke_job(Rounds *rounds, ScheduledJob *job);
