// The replay on disk. Each checkpoint adds one delta: for every stream, the records that are new
// since the last checkpoint. A delta is cut into chunks: files that never change, each with the
// same fraction of every stream, oldest first. Applying the deltas in order gives the ring buffer.
#pragma once

#include "common/base/folder.h"
#include "learner/replay/replay.h"

enum { REPLAY_CHUNK_BYTES = 32 << 20, MAX_REPLAY_DELTAS = 1024 };

#define CHECKPOINT_FOLDER "checkpoint"

// Counted from the stream's first record ever.
typedef struct {
    uint64_t first, end;
} RecordRange;

typedef struct {
    int64_t serial; // of the checkpoint that wrote it
    int chunks;
    RecordRange *ranges; // [streams]
    uint64_t *hashes;    // [chunks]
} ReplayDelta;

// Oldest first. Starts as {0}.
typedef struct {
    int streams, count;
    ReplayDelta *items;
} ReplayDeltas;

void replay_deltas_free(ReplayDeltas *deltas);

// The deltas of the next checkpoint: those of `saved` that still hold a record of the ring, and
// then a new one, which may have no chunks. Its hashes are set as it is written.
ReplayDeltas replay_deltas_plan(const ReplayDeltas *saved, const Replay *replay, int64_t serial,
                                int64_t chunk_size);

void replay_deltas_encode(Buffer *out, const ReplayDeltas *deltas);
bool replay_deltas_decode(ReplayDeltas *deltas, Reader *reader); // free them either way

RecordRange chunk_range(const ReplayDelta *delta, int chunk, int stream);
Path chunk_name(int64_t serial, int chunk); // within the run directory
// Whether the name is a chunk's, and whose.
bool chunk_parse_name(const char *name, int64_t *serial);

// Copies a chunk's records out of the ring, as the bytes of its file. Any thread may do this.
void chunk_copy(Buffer *out, ReplayDelta *delta, int chunk, const Replay *replay);

// Fills the ring of a replay whose totals are restored. A missing or damaged chunk is bad input,
// and is named. A failed read is not.
bool replay_deltas_load(const ReplayDeltas *deltas, const Folder *run, const Replay *replay,
                        Error *err);
