// Which records begin a transition, and what that transition is.
#pragma once

#include "learner/replay/ring.h"

typedef struct {
    Ring ring;
    int history, n_step;
    float gamma, reward_scale;
} TransitionRule;

typedef struct {
    Moment start, end;
    float reward, discount;
} Transition;

// Follows a stream's record, which has `older` before it, for n steps, or to the end of its
// episode. False if no action was taken there, or if some of the history or of the steps is not in
// the ring.
HD bool transition_from(Transition *out, const TransitionRule *k, int stream, int64_t older) {
    const Ring *ring = &k->ring;
    const StreamCursor *cursor = &ring->cursors[stream];
    int64_t newer = stream_held(cursor) - older - 1;
    int64_t slot = ring_wrap(ring, cursor->oldest + older);
    const RecordHeader *at = ring_header(ring, stream, slot);
    if (older < MIN(at->age, k->history - 1)) return false;

    Moment start = {slot, stream, at->age};
    float reward = 0.0f, discount = 1.0f;
    int steps = 0;
    while (steps < k->n_step && (at->kind == RECORD_FIRST || at->kind == RECORD_MIDDLE)) {
        if (steps == newer) return false;
        const RecordHeader *next = ring_header(ring, stream, slot + steps + 1);
        if (next->age == 0) break; // the episode was cut off, which counts as truncation
        reward += discount * (k->reward_scale * next->reward);
        discount *= k->gamma;
        at = next;
        steps++;
    }
    Moment end = {ring_wrap(ring, slot + steps), stream, at->age};
    // A time limit is not part of the task, so only termination stops bootstrapping.
    Transition found = {start, end, reward, at->kind == RECORD_TERMINAL ? 0.0f : discount};
    *out = found;
    return steps > 0;
}
