// A task with a small untrained policy that can act in it.
#pragma once

#include "actor/rollout/shard.h"
#include "common/data/segment.h"

typedef struct {
    Task *task;
    PolicySpec spec;
    float *weights;
    Acting acting; // greedy, with no watchdog counter
} Player;

// The player takes over the task.
Player player_of(Task *task);
Player player_with_cell(Task *task, const char *cell); // as net.recurrent
void player_free(Player *player);

// A built-in environment with its initial settings.
Task *builtin_task(const char *name);

// One round of a shard. The segment is checked as the learner would, and borrows from `bytes`.
Segment player_round(const Player *player, Shard *shard, const ShardSetup *setup, int64_t round,
                     Buffer *bytes);
