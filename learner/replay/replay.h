// The replay buffer. It puts records into the ring (ring.h); batch.h takes samples out. The host
// decides where each record goes, so it never has to ask the device.
//
// A round's records take three calls: replay_begin_round, replay_stage to copy each shard's into a
// staging buffer on the host, and replay_flush to upload that and scatter it into the ring.
// On-policy algorithms use it too, with a ring that holds one round (rollout.h).
#pragma once

#include "common/base/arena.h"
#include "common/config/settings.h"
#include "common/data/segment.h"
#include "learner/replay/ring.h"
#include "learner/run_shape.h"
#include "learner/state.h"

// The settings of the section "replay", for algorithms that learn from old data.
typedef struct {
    int64_t capacity, start;
} ReplayConfig;

extern const Setting replay_settings[];

// The setting, or what "auto" comes to for these spaces.
int64_t replay_capacity(const ReplayConfig *config, const Spaces *spaces);

// The first round whose end is at least replay.start steps into the run.
int64_t replay_first_round(const ReplayConfig *config, const RunShape *shape);

// The kind of a stream's newest record, and the age of the next if it continues that episode. It is
// all zeros for an empty stream.
typedef struct {
    uint16_t kind, next_age;
} StreamTail;

// A staging buffer in shared memory for one flush, which may take several uploads.
typedef struct {
    uint8_t *entries;      // [stage_capacity, entry_bytes]
    StreamCursor *cursors; // [streams + 1]
    float *hidden;         // [streams, hidden_size]
    bool sent;
    Mark consumed; // once sent, the host may not touch it before this
} ReplayStage;

typedef struct Replay {
    Device *device;
    const Spaces *spaces;
    RecordLayout layout;
    Ring ring;
    int history; // the longest of any field
    int shard_streams;

    uint64_t *totals;           // [streams]  records ever written
    StreamTail *tails;          // [streams]
    int64_t *fresh;             // [streams]  records of the latest round
    int *waiting;               // [streams]  records in the stage being filled
    int64_t fresh_observations; // the latest round's records that are neither history nor terminal

    int hidden_size; // 0 unless the policy is recurrent
    float *hidden;   // [streams, hidden_size]  the segments' of the latest round, on the device

    ReplayStage stages[2];
    int filling;                // the index of the stage being filled, while the other uploads
    int staged, stage_capacity; // entries in it, and the most that fit
    int entry_bytes;            // of a record and its place in the ring
} Replay;

// Shapes a replay from which `steps` samples can be drawn, each spanning up to `lookahead` steps.
// It allocates nothing. `spaces` must outlive it.
bool replay_init(Replay *replay, Device *device, const Spaces *spaces, const RunShape *shape,
                 int64_t steps, int lookahead, Error *err);

// The arenas own the memory; ask each arena_ok before using it. The ring is apart from the rest,
// since either kind of memory will do for it.
void replay_allocate(Replay *replay, Arena *host, Arena *device, Arena *shared, StateList *state);
void replay_allocate_ring(Replay *replay, Arena *arena);
void replay_allocate_hidden(Replay *replay, int hidden_size, Arena *device, Arena *shared);
double replay_ring_bytes(const Replay *replay);

// The records staged from here on are the latest round's.
void replay_begin_round(Replay *replay);

// Queues the upload of these [shards] segments' hidden states, if any. A flush must follow.
void replay_stage_hidden(Replay *replay, const Segment *segments);

// Takes as many of a shard's records as fit into the present stage, and returns how many. If that
// is not all, flush and give it the rest.
int64_t replay_stage(Replay *replay, int shard, const uint8_t *records, int64_t count);

// Sets totals[streams] to what they will be once these [shards] segments are stored.
void replay_totals_after(uint64_t *totals, const Replay *replay, const Segment *segments,
                         int shards);

// Queues the upload. Operations given after it see the new records.
void replay_flush(Replay *replay);
