// Puts records into the ring (ring.h); batch.h takes samples out. The host decides where each
// record goes, so it never has to ask the device.
#pragma once

#include "common/base/arena.h"
#include "common/base/settings.h"
#include "common/policy/segment.h"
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

// A stream's newest record. All zeros will do for an empty stream.
typedef struct {
    uint16_t kind, next_age;
} StreamTail;

// Shared memory for one upload.
typedef struct {
    uint8_t *entries;      // [stage_capacity, entry_bytes]
    StreamCursor *cursors; // [streams + 1]
    bool sent;
    Mark consumed; // once sent, the host may not touch it before this
} Stage;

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

    Stage stages[2];
    int filling, staged, stage_capacity, entry_bytes;
} Replay;

int replay_longest_history(const Spaces *spaces);

// Shapes a replay from which `steps` samples can be drawn, each spanning up to `lookahead` steps.
// It allocates nothing. `spaces` must outlive it.
bool replay_init(Replay *replay, Device *device, const Spaces *spaces, const RunShape *shape,
                 int64_t steps, int lookahead, Error *err);

// The arenas own the memory; ask each arena_ok before using it. The ring is apart from the rest,
// since either kind of memory will do for it.
void replay_allocate(Replay *replay, Arena *host, Arena *device, Arena *shared, StateList *state);
void replay_allocate_ring(Replay *replay, Arena *arena);
double replay_ring_bytes(const Replay *replay);

// The records staged from here on are the latest round's.
void replay_begin_round(Replay *replay);

// Takes as many of a shard's records as fit into the present upload, and returns how many. If that
// is not all, flush and give it the rest.
int64_t replay_stage(Replay *replay, int shard, const uint8_t *records, int64_t count);

// Sets totals[streams] to what they will be once these [shards] segments are stored.
void replay_foresee_totals(uint64_t *totals, const Replay *replay, const Segment *segments,
                           int shards);

// Queues the upload. Operations given after it see the new records.
void replay_flush(Replay *replay);
