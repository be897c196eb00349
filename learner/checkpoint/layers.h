// The replay on disk. Each checkpoint adds one LAYER: for every stream, the records that are new
// since the last one. A layer is cut into CHUNKS, files that never change, each with the same share
// of every stream, oldest first. Laying the layers over each other gives the ring.
#pragma once

#include "common/base/files.h"
#include "learner/replay/replay.h"

enum { LAYER_CHUNK_BYTES = 32 << 20, MAX_LAYERS = 1024 };

// Counted from the stream's first record ever.
typedef struct {
    uint64_t first, end;
} RecordRange;

typedef struct {
    int64_t serial; // of the checkpoint that wrote it
    int chunks;
    RecordRange *ranges; // [streams]
    uint64_t *hashes;    // [chunks]
} Layer;

// Oldest first. Starts as {0}.
typedef struct {
    int streams, count;
    Layer *items;
} Layers;

void layers_free(Layers *layers);

// Those of `saved` that still hold a record of the ring, and then a new one, which may have no
// chunks. Its hashes are set as it is written.
Layers layers_plan(const Layers *saved, const Replay *replay, int64_t serial, int64_t chunk_size);

void layers_encode(Buffer *out, const Layers *layers);
bool layers_decode(Layers *layers, Reader *reader); // free them either way

RecordRange chunk_range(const Layer *layer, int chunk, int stream);
Path chunk_path(const char *directory, int64_t serial, int chunk);
// Whether the name is a chunk's, and whose.
bool chunk_parse_name(const char *name, int64_t *serial);

// Copies a chunk's records out of the ring, as the bytes of its file. Any thread may do this.
void chunk_copy(Buffer *out, Layer *layer, int chunk, const Replay *replay);

// Fills the ring of a replay whose totals are restored. A missing or damaged chunk is bad input,
// and is named.
bool layers_load(const Layers *layers, const char *directory, const Replay *replay, Error *err);
