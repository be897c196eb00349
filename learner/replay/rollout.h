// The latest round as a rollout buffer, for on-policy algorithms. It is a list of "points", stream
// by stream (a stream is one agent of one environment) and in order of time. A point is an
// observation that needs a value: one that was acted on, or one kept only for bootstrapping, at a
// truncation or at the round's end. So unless a step terminated, its next observation is the next
// point.
#pragma once

#include "learner/replay/points.h"
#include "learner/replay/replay.h"

// Every array is in device memory.
typedef struct {
    const Replay *replay;
    Points points;
    int32_t *steps;   // [most steps]   the points that were acted on
    int stream_steps; // the most that one stream can complete in a round
    int length;       // an upper bound on the number of points, which the host knows without asking
    int longest;      // likewise, of one stream; only for a recurrent policy
} Rollout;

static inline bool rollout_is_recurrent(const Rollout *rollout) {
    return rollout->replay->hidden_size > 0;
}

// The most transitions that one agent completes in a round.
int rollout_stream_steps(const Spaces *spaces, const RunShape *shape);

// For Plan.replay_steps: room for a round in which every step ends an episode.
int64_t rollout_replay_steps(const Spaces *spaces, const RunShape *shape);

// The arena owns its memory; ask arena_ok before using it.
void rollout_init(Rollout *rollout, const Replay *replay, const RunShape *shape, Arena *arena);

// The length of an array with an item for each point.
int64_t rollout_capacity(const Rollout *rollout);

// Fills it from the records that the latest round added to the replay.
void rollout_load(Rollout *rollout);

// A rollout's length depends on how many episodes ended in it, and a DeviceGraph has one shape. So
// the length is rounded up to one of this many, each of which has its own graph. The points past
// the round's own are left from earlier rounds, and their results go unread. A recurrent policy
// takes its streams side by side, so there the length is that of the longest stream.
enum { ROLLOUT_LENGTHS = 32 };
int rollout_rounded_length(const Rollout *rollout);
int rollout_length_index(const Rollout *rollout); // which of them that is
