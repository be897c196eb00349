// Shared by cluster.c (time, the link and the faults), cluster_actor.c and cluster_learner.c.
#pragma once

#include "common/base/rng.h"
#include "tests/support/cluster.h"
#include "tests/support/testing.h"

enum { MAX_NODES = 96, MAX_EPISODES = 64 };

#define EXPECT(cluster, condition)                                                            \
    do {                                                                                      \
        if (!(condition))                                                                     \
            fail_msg("seed %d, at %.3f s: %s", (int)(cluster)->scenario.seed, (cluster)->now, \
                     #condition);                                                             \
    } while (0)

typedef enum {
    EVENT_TICK,
    EVENT_FAULT,
    EVENT_JOIN,
    EVENT_TRAINED,
    EVENT_CHUNK_SENT,
    EVENT_TO_ACTOR,
    EVENT_JOB_DONE,
    EVENT_TO_LEARNER,
    EVENT_LOSS_NOTICED,
} EventKind;

typedef struct {
    double time;
    EventKind kind;
    int node;
    uint64_t job;
    int epoch; // of its node or of the learner; once that has passed, the event is void
} ClusterEvent;

// Messages under way, in order.
typedef struct {
    MessageQueue flying;
    double last_arrival;
} Pipe;

typedef struct {
    uint64_t id, state, weights;
    bool is_shard, running, released;
    int64_t round;
    int index, count, played;
    void *opened; // by real work
    double seconds;
} NodeJob;

typedef struct {
    bool filled;
    int64_t version;
    uint64_t hash, weights;
    Exploration exploration;
} NodeSlot;

// One connection of an actor.
typedef struct {
    bool joined, alive, died, fails_once;
    int connection, life; // epochs: of the pipe to the learner, and of all else
    int threads, busy;
    double slowness;

    MessageQueue unsent;
    size_t sent_bytes; // of its first message
    Pipe down, up;
    int stale; // messages in `up` that were meant for an earlier start of the learner

    NodeSlot slots[MAX_SLOTS];
    NodeJob *jobs;
    int job_count;
} ClusterNode;

// All that a checkpoint holds.
typedef struct {
    int64_t version, scored; // the newest; the last whose scores were taken
    uint64_t segment_digest, score_digest;
    uint64_t segments[CLUSTER_MAX_SHARDS], states[CLUSTER_MAX_SHARDS];
    ClusterVersion versions[CLUSTER_MAX_ROUNDS + 1];
} SimulatedState;

typedef struct {
    ClusterScenario scenario;
    ClusterResult ending;
    double now, link_free;
    uint64_t draws;
    ClusterEvent *events; // a heap
    int event_count;
    Blob *live_blobs; // every counted blob owns a share of it
    int deaths, failures;

    ClusterNode nodes[MAX_NODES];

    Rounds *rounds;
    SimulatedState state, checkpoint;
    int64_t asked; // the last version given out for evaluation
    bool training;
} Cluster;

static inline uint64_t cluster_draw(Cluster *cluster) {
    return rng_split(rng_mix(cluster->scenario.seed), cluster->draws++);
}

static inline uint64_t first_word(const Blob *blob) {
    uint64_t word = 0;
    memcpy(&word, blob_data(blob), MIN(blob_size(blob), sizeof word));
    return word;
}

// What a shard does in a round: its record, then its next state. States start at 0.
static inline void play_round(uint64_t out[2], const ClusterWork *work, void **opened,
                              uint64_t state, int shard, int64_t round, ClusterVersion version) {
    if (work) {
        work->act(work->context, out, opened, state, shard, round, version);
        return;
    }
    uint64_t policy = rng_split(version.weights, (uint64_t)version.exploration.epsilon);
    out[0] = rng_split(rng_split(state ^ policy, shard), round);
    out[1] = rng_mix(out[0]);
}

static inline void play_episodes(uint64_t scores[MAX_EPISODES], const ClusterWork *work,
                                 uint64_t weights, int first, int count) {
    assert_in_range(count, 1, MAX_EPISODES);
    if (work)
        work->evaluate(work->context, scores, weights, first, count);
    else
        for (int i = 0; i < count; i++) scores[i] = rng_split(weights, first + i);
}

void cluster_schedule(Cluster *cluster, ClusterEvent event);
Blob *cluster_blob(Cluster *cluster, const void *data, size_t bytes); // counted while it lives
void cluster_send(void *context, int actor, const Message *message);
void cluster_reply(Cluster *cluster, ClusterNode *node, Message message); // takes the payload
void cluster_lose(Cluster *cluster, ClusterNode *node, bool died, double seconds_to_notice);

void node_receive(Cluster *cluster, ClusterNode *node, const Message *message);
void node_finish_job(Cluster *cluster, ClusterNode *node, uint64_t id);

void cluster_learner_start(Cluster *cluster); // from the checkpoint
void cluster_learner_receive(Cluster *cluster, int actor, const Message *message);
void cluster_learner_publish(Cluster *cluster);
bool cluster_learner_advance(Cluster *cluster); // false once the run is over
