// A shard is one vector of training environments. In round r, shard s computes a pure function:
//
//     segment(r, s), state(r + 1, s) = act(state(r, s), the policy's weights, the seed)
#pragma once

#include "actor/rollout/env_runner.h"
#include "common/base/buffer.h"

typedef struct {
    uint64_t seed;
    int index;            // of the shard in the run
    int envs, rollout;    // environments, and the steps that each takes in a round
    int state_width;      // policy_state_width
    float opponent_share; // of the episodes, in which Acting.opponent plays one agent of two
} ShardSetup;

typedef struct Shard Shard;

// `state` is that of an earlier segment, and may come from a peer. Without one (0 bytes), the shard
// is at the start of the run. One thread at a time uses a shard, but not always the same one.
Shard *shard_open(const Task *task, const ShardSetup *setup, const void *state, size_t bytes,
                  WatchdogCounter *watchdog_counter, Error *err);
void shard_close(Shard *shard);

// Takes one round's steps and appends the segment to `out`. After a failure, close the shard.
bool shard_act(Shard *shard, Buffer *out, int64_t round, const Acting *acting, Error *err);
