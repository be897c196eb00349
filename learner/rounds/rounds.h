// Who computes what, and when: a state machine with no sockets, threads or clock inside. Events and
// the time go in, and messages for actors come out, so a test can drive it through any schedule.
//
// Every job is a pure function of what its messages carry. So nothing here can change a result: it
// only decides how soon the result arrives.
#pragma once

#include "common/data/segment.h"
#include "common/policy/handshake.h"
#include "common/wire/message.h"
#include "learner/run_shape.h"

enum {
    MAX_ACTORS = 1024,
    MAX_PENDING_EVALUATIONS = 2,
    POISON_FAILURES = 3, // reported on one job
    POISON_DEATHS = 9,   // of the actors that held it
};

typedef struct {
    int64_t number;
    Blob *weights;
    uint64_t hash; // of the weights
    Exploration exploration;
} Version;

void version_replace(Version *place, const Version *version); // shares the weights

// A segment, and the bytes that it borrows from.
typedef struct {
    Blob *bytes;
    Segment segment;
} Delivery;

typedef struct {
    RunShape shape;
    int64_t first_round, end_round;
    Blob *const *states;         // [shards], at the first round; NULL at the start of a run
    int episodes, episode_bytes; // of an evaluation
    bool costly_load, unrepeatable;
    bool serial_evaluation; // none is split
    uint32_t nonce;         // random, so that no job of an earlier start is taken for one of this

    // An actor is a number below MAX_ACTORS. The message is borrowed.
    void (*send)(void *context, int actor, const Message *message);
    void *context;
} RoundsSetup;

typedef struct Rounds Rounds;

// Before anything else, publish the versions that the first round needs, oldest first.
Rounds *rounds_new(const RoundsSetup *setup);
void rounds_free(Rounds *rounds);

// Events only take note. This acts on them: call it after each batch, and a few times a second.
void rounds_dispatch(Rounds *rounds, double now);

// From the actors ---------------------------------------------------------------------------------

void rounds_join(Rounds *rounds, int actor, int threads);
// `died` unless it said why it left, or is known to live.
void rounds_leave(Rounds *rounds, int actor, bool died, double now);

// `segment` is the parsed payload of a MESSAGE_SEGMENT. What belongs to an ended job is dropped. A
// message that breaks the protocol fails, and the actor should then be made to leave.
bool rounds_receive(Rounds *rounds, int actor, const Message *message, const Segment *segment,
                    double now, Error *err);

// From the learner --------------------------------------------------------------------------------

// The next version, and how long it took to make.
void rounds_publish(Rounds *rounds, const Version *version, double learn_seconds, double now);

// Fills [shards] deliveries, which are then yours, if the next round is complete.
bool rounds_take(Rounds *rounds, Delivery *deliveries);
bool rounds_can_take(const Rounds *rounds);

// Evaluations are taken in the order given. Scores are [episodes, episode_bytes], or NULL if the
// oldest is not complete.
void rounds_evaluate(Rounds *rounds, const Version *version);
Blob *rounds_take_scores(Rounds *rounds);
bool rounds_can_take_scores(const Rounds *rounds);

// Why the run cannot go on, or NULL.
const char *rounds_poison(const Rounds *rounds);
// The messages that give the poisoned job to an actor that has only the plan.
void rounds_poisoned_job(const Rounds *rounds, MessageQueue *out);

typedef struct {
    int actors, holders;    // that have joined; that hold shards
    int threads;            // of all the actors
    double acting_seconds;  // for one round
    double thread_seconds;  // the same, summed over the shards
    double sending_seconds; // for one version, to all holders
} RoundsStatus;

RoundsStatus rounds_status(const Rounds *rounds);

typedef struct {
    int threads, shards, parts; // the parts are of evaluations
    int64_t segments;           // delivered since it joined
    double segment_seconds;     // on one thread; 0 until measured
} ActorWork;

ActorWork rounds_actor_work(const Rounds *rounds, int actor);
