// A run at version v, between two rounds: with the replay's chunks, all that resuming needs.
#pragma once

#include "learner/checkpoint/layers.h"
#include "learner/checkpoint/seal.h"
#include "learner/contest.h"
#include "learner/report/ledger.h"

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
    Buffer trainer; // from state_save
    Versions versions;
    int shards;
    Blob **states; // [shards], at the start of round v; each NULL if v is 0
    Contest contest;
    Ledger ledger;
    Layers layers;
} Snapshot;

void snapshot_free(Snapshot *snapshot);
void snapshot_encode(Buffer *out, const Snapshot *snapshot);

// Unless the result is SEAL_INTACT, `err` says why. Free the snapshot either way.
SealState snapshot_decode(Snapshot *snapshot, const void *data, size_t bytes, Error *err);

// Whether its parts have the sizes that a run of this shape needs. If not, that is bad input.
bool snapshot_fits(const Snapshot *snapshot, const RunShape *shape, size_t weight_bytes,
                   Error *err);
