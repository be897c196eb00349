// A seeded discrete-event simulation of a run. The rounds state machine is real. The learner, the
// actors and the link that they share are simulated. Each job is a cheap hash of its inputs,
// unless the scenario has real work.
#pragma once

#include "learner/rounds/rounds.h"

enum { CLUSTER_MAX_SHARDS = 512, CLUSTER_MAX_ROUNDS = 400 };

// Jobs that can never succeed.
typedef struct {
    enum { BAD_JOB_NONE, BAD_JOB_FAILS, BAD_JOB_KILLS } effect;
    uint64_t shards; // a bit for each that is struck, in `round`
    int64_t round;   // with no shards, the version whose evaluation is struck, in `episode`
    int episode;
} BadJobs;

// A version as the actors get it.
typedef struct {
    uint64_t weights;
    Exploration exploration;
} ClusterVersion;

// Real jobs and training. A word stands for the bytes of a segment, a state or weights, and is
// their hash. The state 0 is that of a run's start.
typedef struct {
    void *context;
    // Gives the segment, then the next state. `opened` is NULL when a lease begins.
    void (*act)(void *context, uint64_t out[2], void **opened, uint64_t state, int shard,
                int64_t round, ClusterVersion version);
    void (*evaluate)(void *context, uint64_t *scores, uint64_t weights, int first, int count);
    ClusterVersion (*train)(void *context, const uint64_t *segments);
    void (*save)(void *context, const uint64_t *states);
    // From the checkpoint, if there is one. Fills the states, and the versions that rounds need.
    void (*start)(void *context, uint64_t *states, ClusterVersion *versions);
} ClusterWork;

typedef struct {
    uint64_t seed;
    int shards, lag, rounds;
    int evaluate_every, episodes; // 0 for no evaluations
    bool costly_load;

    int actors, threads;
    bool uneven; // each actor draws its threads and its speed, and each job its duration
    double segment_seconds, learn_seconds;
    size_t weight_bytes;
    double bytes_per_second;

    int faults;
    BadJobs bad_jobs;
    const ClusterWork *work; // may be NULL
} ClusterScenario;

typedef struct {
    uint64_t result; // of every segment, version and score, in order
    double seconds;
    int holders;           // at the end
    int restarts, strikes; // of the learner; of bad jobs
    char poison[1024];
} ClusterResult;

// A run and its machines, with no faults.
ClusterScenario cluster_random_scenario(uint64_t seed);
int cluster_pick(uint64_t seed, int choice, int count); // a scenario uses the choices below 11

// Fails the test if the run hangs, a message breaks the protocol, or queues or blobs pile up.
ClusterResult cluster_run(const ClusterScenario *scenario);
uint64_t cluster_serial_result(const ClusterScenario *scenario);
