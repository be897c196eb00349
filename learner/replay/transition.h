// An n-step transition:
//
//     reward   = r_1 + gamma r_2 + ... + gamma^(n-1) r_n
//     discount = gamma^n, or 0 if the episode terminated
#pragma once

#include "learner/replay/ring.h"

typedef struct {
    Ring ring;
    int history; // the frames stacked in an observation
    int n_step;
    float gamma, reward_scale;
} TransitionRule;

typedef struct {
    ObsRef start, end;
    float reward, discount;
} Transition;

// The transition that starts at a stream's record number `older`, counted from the oldest in the
// ring. It ends after n steps, or with its episode. False if no action was taken at that record, if
// frames that it stacks have been overwritten, or if its later steps have not arrived yet.
HD bool transition_from(Transition *out, const TransitionRule *k, int stream, int64_t older) {
    const Ring *ring = &k->ring;
    const StreamCursor *cursor = &ring->cursors[stream];
    int64_t newer = stream_held(cursor) - older - 1;
    int64_t slot = ring_wrap(ring, cursor->oldest + older);
    const RecordHeader *at = ring_header(ring, stream, slot);
    if (older < MIN(at->age, k->history - 1)) return false;

    ObsRef start = {slot, stream, at->age};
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
    ObsRef end = {ring_wrap(ring, slot + steps), stream, at->age};
    // A time limit is not part of the task, so only termination stops bootstrapping.
    Transition found = {start, end, reward, at->kind == RECORD_TERMINAL ? 0.0f : discount};
    *out = found;
    return steps > 0;
}
