// The replay buffer as kernels see it. Each stream (one agent of one environment) has a ring of its
// latest records. A record is one frame, with the action and the reward that led to it.
#pragma once

#include "common/data/record.h"

typedef struct {
    int64_t held_before; // records held by all earlier streams
    int64_t oldest;      // the slot of the oldest record held
    int64_t fresh;       // how many of the newest records came in the latest round
} StreamCursor;

typedef struct {
    uint8_t *records;      // [streams, slots]  a stream's record i is in slot i % slots
    StreamCursor *cursors; // [streams + 1]     the last one's held_before is the total
    int64_t slots;
    int streams, record_bytes;
} Ring;

// slot modulo ring->slots, for a slot in [-slots, 2 * slots).
HD int64_t ring_wrap(const Ring *ring, int64_t slot) {
    // Without branches, which would keep the gathers from being vectorized.
    return slot + ring->slots * ((slot < 0) - (slot >= ring->slots));
}

HD const uint8_t *ring_record(const Ring *ring, int stream, int64_t slot) {
    return ring->records + (stream * ring->slots + ring_wrap(ring, slot)) * ring->record_bytes;
}

HD const RecordHeader *ring_header(const Ring *ring, int stream, int64_t slot) {
    return (const RecordHeader *)ring_record(ring, stream, slot);
}

// How many records a stream's ring holds now, and how many all of them do.
HD int64_t stream_held(const StreamCursor *cursor) {
    return cursor[1].held_before - cursor[0].held_before;
}

HD int64_t ring_held(const Ring *ring) { return ring->cursors[ring->streams].held_before; }

// The stream of the index-th record held, counting stream by stream: a binary search.
HD int ring_stream_of(const Ring *ring, int64_t index) {
    int first = 0;
    for (int count = ring->streams; count > 1; count -= count / 2)
        first = ring->cursors[first + count / 2].held_before <= index ? first + count / 2 : first;
    return first;
}

// An observation, by its newest record. Its stacked frames are the records before that one.
typedef struct {
    int64_t slot;
    int stream, age; // age: the earlier records of its episode, past which no stack reaches
} ObsRef;
