// The latest round, for algorithms that learn from it alone. It is a list of POINTS, stream by
// stream and in order of time. A point is an observation that needs a value: one that was acted on,
// or one at which a stretch of steps stops without terminating. So unless a step terminated, the
// next point is where it led.
#pragma once

#include "learner/replay/points.h"
#include "learner/replay/replay.h"

// Every array is in device memory.
typedef struct {
    const Replay *replay;
    Points points;
    int32_t *steps;   // [most steps]   the points that were acted on
    int stream_steps; // the most that one stream can complete in a round
} Rollout;

// The most transitions that one agent completes in a round.
int rollout_stream_steps(const Spaces *spaces, const RunShape *shape);

// For Plan.replay_steps: room for a round in which every step ends an episode.
int64_t rollout_replay_steps(const Spaces *spaces, const RunShape *shape);

// The arena owns its memory; ask arena_ok before using it.
void rollout_init(Rollout *rollout, const Replay *replay, const RunShape *shape, Arena *arena);

// The length of an array with an item for each point.
int64_t rollout_capacity(const Rollout *rollout);

// Lists the round's points, and returns a number that their count does not exceed.
int rollout_list(const Rollout *rollout);
