// What the learner and an actor exchange before any work: the learner's HANDSHAKE, the actor's
// DESCRIPTION of the environment, and the learner's PLAN. Each decoder checks what a peer sent.
#pragma once

#include "common/config/data_files.h"
#include "common/config/normalization_needs.h"
#include "common/data/match.h"
#include "common/policy/policy.h"
#include "common/policy/provenance.h"

enum {
    RUN_MAX_SHARDS = 4096,
    RUN_MAX_ENVS = 1 << 16,
    RUN_MAX_ROLLOUT = 1 << 16,
    RUN_MAX_LAG = 16,
    RUN_MAX_EPISODES = 100000, // in one evaluation
    DESCRIPTION_MAX_BYTES = 2 << 20,
};

// The largest payload: a segment, the weights, or a handshake with its files.
#define PAYLOAD_MAX_BYTES ((size_t)2 << 30)

typedef struct {
    Config env;          // the env.* and eval.env.* settings as the user gave them
    int envs;            // in each shard
    double env_timeout;  // seconds that one call of the environment may take
    DataFiles data;      // once decoded
    DataFiles eval_data; // likewise; it has no pack unless eval.env.* names other files
} Handshake;

// Reads the files that the settings name into the result.
Blob *handshake_encode(const Handshake *handshake, Error *err);
// Shares the blob. Free the handshake whether or not this succeeds.
bool handshake_decode(Handshake *handshake, Blob *blob, Error *err);
void handshake_free(Handshake *handshake);

typedef struct {
    Spaces spaces;
    Config env;           // every env.* setting, resolved
    int64_t state_bytes;  // the most that one shard's state takes
    uint64_t fingerprint; // of a short seeded rollout
    bool costly_load, unrepeatable;
    bool serial, endless; // see PythonTraits
    bool zero_sum;        // see task_is_zero_sum
    json_t *provenance;
    uint64_t data_hashes[DATA_SETTINGS];
    NormalizationNeeds needs;
    char notes[2048]; // the environment's lines for the user
    char rondo[32];   // the version of the actor that made it
} Description;

// An actor that cannot describe the environment reports an exit status, or one of these.
enum { DESCRIBE_NOT_ALLOWED = 100, DESCRIBE_NOT_LOADED };

Blob *description_encode(const Description *description); // JSON
bool description_decode(Description *description, const Blob *blob, Error *err);
void description_free(Description *description);

// Whether an actor that gave `found` computes what the run expects. If not, says how they differ.
// Data files and plug-ins may have moved.
bool description_match(const Description *wanted, const Description *found, Error *err);

typedef struct {
    uint64_t seed;
    int shards, rollout, lag;
    int64_t end_round; // the first that is not played
    int eval_envs;
    int64_t eval_max_steps;
    PolicySpec policy;
    bool eval_samples; // with eval_exploration; otherwise it is greedy
    Exploration eval_exploration;
    OpponentKind eval_opponent;
    // Self-play: the share of training episodes against the pool, and the chance of a random move
    // there. With a share, each version for a shard is followed by its opponent's weights.
    float pool_share, pool_epsilon;
} RunPlan;

static inline bool run_plan_has_opponents(const RunPlan *plan) {
    return plan->pool_share > 0 || plan->eval_opponent != OPPONENT_SELF;
}

Blob *run_plan_encode(const RunPlan *plan);
bool run_plan_decode(RunPlan *plan, const Blob *blob, Error *err);

// An actor keeps weights in slots: one for each version that a shard may need, then one more for
// evaluation.
static inline int64_t version_for_round(int64_t round, int lag) { return MAX(0, round - lag); }
static inline int slot_of_version(int64_t version, int lag) { return (int)(version % (lag + 1)); }
static inline int slot_of_evaluation(int lag) { return lag + 1; }
enum { MAX_SLOTS = RUN_MAX_LAG + 2 };
