#pragma once

#include "common/compute/kernel.h"
#include "learner/replay/points.h"

typedef struct {
    Points points;
    int32_t *steps;
    Ring ring;
    int stream_steps;
} RolloutWalk;

// Whether an action led to this record, which then holds that step's reward and next frame.
HD bool completes_step(const RecordHeader *header) {
    return header->age > 0 && header->kind >= RECORD_MIDDLE;
}

HD StepOutcome outcome_of(const RecordHeader *header) {
    if (header->kind == RECORD_MIDDLE) return STEP_CONTINUES;
    return header->kind == RECORD_TERMINAL ? STEP_TERMINATES : STEP_TRUNCATES;
}

// `next` is the record that the step from it led to, or NULL.
HD void write_point(const RolloutWalk *k, int point, int stream, int64_t slot,
                    const RecordHeader *next) {
    ObsRef ref = {ring_wrap(&k->ring, slot), stream, ring_header(&k->ring, stream, slot)->age};
    k->points.refs[point] = ref;
    k->points.outcome[point] = (uint8_t)(next ? outcome_of(next) : STEP_NONE);
    k->points.reward[point] = next ? next->reward : 0.0f;
    k->points.log_prob[point] = next ? next->log_prob : 0.0f;
}

// Counts the points and steps in a stream's new records, adding to `at`, and stores them if
// `write`. The first step may start in the round before. Steps beyond a round's length, which only
// a faulty actor sends, are dropped.
HD PointCount walk_stream(const RolloutWalk *k, int stream, PointCount at, bool write) {
    const Ring *ring = &k->ring;
    const StreamCursor *cursor = &ring->cursors[stream];
    int64_t end = cursor->oldest + cursor[1].held_before - cursor[0].held_before;
    int limit = at.steps + k->stream_steps;
    for (int64_t slot = end - cursor->fresh; slot < end && at.steps < limit; slot++) {
        const RecordHeader *header = ring_header(ring, stream, slot);
        if (!completes_step(header)) continue;
        if (write) {
            k->steps[at.steps] = at.points;
            write_point(k, at.points, stream, slot - 1, header);
        }
        at.steps++;
        at.points++;
        bool followed = slot + 1 < end && at.steps < limit &&
                        completes_step(ring_header(ring, stream, slot + 1));
        if (followed || header->kind == RECORD_TERMINAL) continue;
        if (write) write_point(k, at.points, stream, slot, NULL);
        at.points++;
    }
    return at;
}

HD void rollout_count_row(const RolloutWalk *k, int stream) {
    const PointCount none = {0, 0};
    k->points.before[stream + 1] = walk_stream(k, stream, none, false);
}
KERNEL(rollout_count, RolloutWalk)

// One row: a prefix sum of the streams' counts.
HD void rollout_accumulate_row(const RolloutWalk *k, int row) {
    (void)row;
    PointCount total = {0, 0};
    for (int stream = 1; stream <= k->points.streams; stream++) {
        total.points += k->points.before[stream].points;
        total.steps += k->points.before[stream].steps;
        k->points.before[stream] = total;
    }
}
KERNEL(rollout_accumulate, RolloutWalk)

HD void rollout_fill_row(const RolloutWalk *k, int stream) {
    (void)walk_stream(k, stream, k->points.before[stream], true);
}
KERNEL(rollout_fill, RolloutWalk)
