// A run at version v, between two rounds: with the replay's chunks, all that resuming needs.
//
// Its file is an envelope of the kind RONDOCKP. Numbers are little-endian. In order, it holds:
//
//   1. the settings as INI text, and the environment's description as JSON
//   2. the trainer's state (state.h): weights, targets, moments, normalizers, priorities, counters
//   3. the versions of the weights that coming rounds act on
//   4. each shard's open episodes, and what its environment saved (env_runner_state.c)
//   5. the versions that await evaluation, and the best one
//   6. the metrics so far (fields.h)
//   7. the replay's deltas (replay_deltas.h), with the hash of each chunk. A chunk is the file
//      replay-N-K: an envelope of the kind RONDORPL, around records (common/data/record.h)
//   8. the name of the device's arithmetic, which a resumed run asks for again
//   9. only with opponents: self-play's pool, and the evaluations' results for each side
//
// The trainer's state and each version are named entries, such as policy/layer0.bias, so the order
// and padding of tensors in memory are no part of the format.
#pragma once

#include "learner/checkpoint/envelope.h"
#include "learner/checkpoint/replay_deltas.h"
#include "learner/report/run_stats.h"
#include "learner/run/best_policy.h"
#include "learner/run/opponent_pool.h"

// The versions that rounds still to be played may need, oldest first. Starts as {0}.
typedef struct {
    int count;
    Version items[RUN_MAX_LAG + 1];
} Versions;

void versions_add(Versions *versions, const Version *version, int lag); // shares the weights
void versions_free(Versions *versions);
static inline const Version *versions_newest(const Versions *versions) {
    return &versions->items[versions->count - 1];
}

// Starts as {0}, and owns or shares all that it holds.
typedef struct {
    Config settings;
    Blob *description;
    char arithmetic[DEVICE_ARITHMETIC_SIZE]; // the device's
    Buffer trainer;                          // from state_save
    Versions versions;
    // What every version's flat weights belong to; borrowed. It is NULL from snapshot_decode until
    // snapshot_unpack, and the weights are then as the file has them: tensors from state_save.
    const PolicySpec *policy;
    int shards;
    Blob **states; // [shards], at the start of round v; each NULL if v is 0
    BestPolicyTracker best_policy;
    OpponentPool pool;
    RunStats run_stats;
    ReplayDeltas deltas;
} Snapshot;

void snapshot_free(Snapshot *snapshot);

// The lagged versions, the pool's, the pending ones and the best, by one index. NULL past the last.
Version *snapshot_version(Snapshot *snapshot, int index);
StateList weights_as_state(Blob *weights, const Tensors *layout); // borrows both

void snapshot_encode(Buffer *out, const Snapshot *snapshot);

// Reads every format up to CHECKPOINT_FORMAT. Unless the result is ENVELOPE_INTACT, `err` says why.
// Free the snapshot either way.
EnvelopeState snapshot_decode(Snapshot *snapshot, const void *data, size_t bytes, Error *err);

// Checks that it fits a run of this shape, and turns each version's tensors into this policy's flat
// weights. A misfit is bad input, after which the snapshot can only be freed.
bool snapshot_unpack(Snapshot *snapshot, const RunShape *shape, const PolicySpec *policy,
                     Error *err);
