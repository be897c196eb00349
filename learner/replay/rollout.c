#include "learner/replay/rollout.h"

#include "learner/replay/rollout_kernels.h"

// An agent that waits for its turn may bring an open transition into the round.
int rollout_stream_steps(const Spaces *spaces, const RunShape *shape) {
    return shape->rollout + (spaces->agents > 1);
}

// Each step's record may be followed by a whole first observation, and a round may begin with one.
int64_t rollout_replay_steps(const Spaces *spaces, const RunShape *shape) {
    int64_t records =
        (rollout_stream_steps(spaces, shape) + 1LL) * (1 + spaces_longest_history(spaces));
    return records * shape->shards * shape->envs;
}

int64_t rollout_capacity(const Rollout *rollout) {
    return 2LL * rollout->points.streams * rollout->stream_steps;
}

void rollout_init(Rollout *rollout, const Replay *replay, const RunShape *shape, Arena *arena) {
    *rollout = (Rollout){.replay = replay,
                         .points.streams = replay->ring.streams,
                         .stream_steps = rollout_stream_steps(replay->spaces, shape)};
    Points *points = &rollout->points;
    int64_t capacity = rollout_capacity(rollout);
    points->before = ARENA_ARRAY(arena, PointCount, points->streams + 1);
    points->refs = ARENA_ARRAY(arena, ObsRef, capacity);
    points->outcome = ARENA_ARRAY(arena, uint8_t, capacity);
    points->reward = ARENA_ARRAY(arena, float, capacity);
    points->log_prob = ARENA_ARRAY(arena, float, capacity);
    rollout->steps = ARENA_ARRAY(arena, int32_t, capacity / 2);
}

void rollout_load(Rollout *rollout) {
    const Replay *replay = rollout->replay;
    int streams = replay->ring.streams;
    RolloutWalk walk = {rollout->points, rollout->steps, replay->ring, rollout->stream_steps};
    rollout_count(replay->device, streams, walk);
    rollout_accumulate(replay->device, 1, walk);
    rollout_fill(replay->device, streams, walk);
    // A point is a new observation, or the last that its stream had before the round.
    rollout->length = (int)MIN(replay->fresh_observations + streams, rollout_capacity(rollout));
    if (!rollout_is_recurrent(rollout)) return;
    int64_t records = 0;
    for (int stream = 0; stream < streams; stream++) records = MAX(records, replay->fresh[stream]);
    rollout->longest = (int)MIN(records + 1, 2LL * rollout->stream_steps);
}

static int length_of(const Rollout *rollout) {
    return rollout_is_recurrent(rollout) ? rollout->longest : rollout->length;
}

static int64_t length_limit(const Rollout *rollout) {
    return rollout_is_recurrent(rollout) ? 2LL * rollout->stream_steps : rollout_capacity(rollout);
}

static int64_t length_unit(const Rollout *rollout) {
    return ceil_div(length_limit(rollout), ROLLOUT_LENGTHS);
}

int rollout_rounded_length(const Rollout *rollout) {
    return (int)MIN(round_up(length_of(rollout), length_unit(rollout)), length_limit(rollout));
}

int rollout_length_index(const Rollout *rollout) {
    return (int)((length_of(rollout) - 1) / length_unit(rollout));
}
