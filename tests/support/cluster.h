// A seeded discrete-event simulation of a run. The rounds state machine is real. The learner, the
// actors and the link that they share are simulated, and each job is a cheap hash of its inputs.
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
} ClusterScenario;

typedef struct {
    uint64_t result; // of every segment and every score, in order
    double seconds;
    int holders;           // at the end
    int restarts, strikes; // of the learner; of bad jobs
    char poison[1024];
} ClusterResult;

// Fails the test if the run hangs, a message breaks the protocol, or queues or blobs pile up.
ClusterResult cluster_run(const ClusterScenario *scenario);
uint64_t cluster_serial_result(const ClusterScenario *scenario);
