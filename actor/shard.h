// segment(r, s), state(r + 1, s) = act(state(r, s), a version, the seed): a pure function.
#pragma once

#include "actor/stepper.h"
#include "common/base/buffer.h"

typedef struct {
    uint64_t seed;
    int index;         // of the shard in the run
    int envs, rollout; // E and T
} ShardSetup;

typedef struct Shard Shard;

// `state` is that of an earlier segment, and may come from a peer. Without one (0 bytes), the shard
// is at the start of the run. One thread at a time uses a shard, but not always the same one.
Shard *shard_open(const Task *task, const ShardSetup *setup, const void *state, size_t bytes,
                  Pulse *pulse, Error *err);
void shard_close(Shard *shard);

// Takes one round's steps and appends the segment to `out`. After a failure, close the shard.
bool shard_act(Shard *shard, Buffer *out, int64_t round, const Acting *acting, Error *err);

// The most that the state in a segment can take.
int64_t shard_state_bytes(const Task *task, int envs);
