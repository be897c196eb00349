// A record is one frame that one agent saw, with what led to it. The same bytes travel in a segment
// and are kept in the replay, so each frame is sent and stored once.
//
//     RecordHeader | action | each field's frame | mask        every part padded to 4 bytes
//
// An agent's records form its STREAM. A transition is two neighbours in a stream: the observation
// ends at the first, and the action, the reward and the ending are in the second.
//
//     FIRST(s0)   MIDDLE(a0, r0, s1)   MIDDLE(a1, r1, s2)   TERMINAL(a2, r2, s3)   FIRST(s0) ...
//
// A frame is what the environment returns at one step. An observation stacks the last `history`
// frames of each field (spaces.h), so with a history of 1 the two are the same.
#pragma once

#include "common/base/portable.h"

typedef enum {
    RECORD_HISTORY,   // a frame from before the episode's first observation; never acted on
    RECORD_FIRST,     // completes the first observation; no action led to it
    RECORD_MIDDLE,    // the agent acts again
    RECORD_TERMINAL,  // the final frame; nothing follows
    RECORD_TRUNCATED, // the final frame of an episode that could have gone on
    RECORD_KINDS,
} RecordKind;

// History that reaches back past an episode's oldest record repeats that record's frame. So a reset
// whose frames are all alike is a single RECORD_FIRST.
typedef struct {
    float reward;    // since the agent's last turn
    float log_prob;  // of the action, under the policy that chose it
    uint16_t stream; // environment * agents + agent, within the shard
    uint16_t age;    // earlier records of this episode, saturating; the learner fills it in
    uint32_t kind;
} RecordHeader;

enum { RECORD_MAX_FIELDS = 16, RECORD_MAX_STREAMS = 1 << 16 };

// Offsets and size in bytes.
typedef struct {
    int action, frames[RECORD_MAX_FIELDS], mask;
    int bytes;
} RecordLayout;
