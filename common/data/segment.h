// A segment is what one shard (a vector of environments) did in one round (run.rollout steps). It
// is what an actor sends to the learner:
//
//     SegmentHeader | records, each stream's in order | finished episodes | hidden states |
//     the shard's state after
//
// Only a recurrent policy has hidden states. A stream's is the one from which its agent chose the
// action of the segment's first transition, or zeros if it had no episode when the round began.
#pragma once

#include "common/data/record.h"
#include "common/data/spaces.h"

enum { SEGMENT_EPISODES_LOST = 1 }; // a state failed to load, so the run is not reproducible

typedef struct {
    uint32_t record_count, episode_count, state_bytes, flags;
} SegmentHeader;

// An episode's results are a row of floats: these, then the environment's metrics. A metric is a
// NaN if the episode has no value for it, as a lost life has no whole-game score.
enum { EPISODE_RETURN, EPISODE_LENGTH, EPISODE_METRICS };
static inline int episode_width(const Spaces *spaces) {
    return EPISODE_METRICS + spaces->metric_count;
}

// The mean of a column of `results` [count, width], over the episodes with a value; else a NaN.
double episodes_mean(const float *results, int64_t count, int width, int column);

// Borrows from the bytes that it was parsed from.
typedef struct {
    SegmentHeader header;
    const uint8_t *records;
    const float *episodes; // [episode_count, episode_width]
    const float *hidden;   // [streams, hidden_size]
    const uint8_t *state;
} Segment;

RecordLayout record_layout(const Spaces *spaces);

// The most that `envs` environments can put into a segment of `steps` steps.
int64_t segment_max_records(const Spaces *spaces, int envs, int steps);
int64_t segment_max_bytes(const Spaces *spaces, int envs, int steps, int hidden_size,
                          int64_t state_bytes);

// Whether records from a peer or a file are safe to train on. They are aligned to 4 bytes.
bool records_check(const uint8_t *records, size_t count, const Spaces *spaces, int streams,
                   Error *err);

// Checks all that a peer could get wrong: sizes, streams, kinds, the range of each action, and that
// rewards, probabilities, frames, returns and hidden states are finite. `data` is aligned to 4
// bytes.
bool segment_parse(Segment *segment, const void *data, size_t bytes, const Spaces *spaces, int envs,
                   int steps, int hidden_size, Error *err);
