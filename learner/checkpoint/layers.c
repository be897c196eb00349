#include "learner/checkpoint/layers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/checkpoint/seal.h"

static const char KIND[8] = "RONDORPL";
enum { MAX_CHUNKS = 1 << 20 };

void layers_free(Layers *layers) {
    for (int i = 0; i < layers->count; i++) {
        free(layers->items[i].ranges);
        free(layers->items[i].hashes);
    }
    free(layers->items);
    *layers = (Layers){0};
}

static Layer *add_layer(Layers *layers, int64_t serial, int chunks, const RecordRange *ranges) {
    layers->items = memory_resize(layers->items, (size_t)(layers->count + 1) * sizeof(Layer));
    Layer *layer = &layers->items[layers->count++];
    *layer = (Layer){serial, chunks, NEW_ARRAY(RecordRange, layers->streams),
                     NEW_ARRAY(uint64_t, chunks + 1)};
    memcpy(layer->ranges, ranges, (size_t)layers->streams * sizeof(RecordRange));
    return layer;
}

// Planning ----------------------------------------------------------------------------------------

static RecordRange held_range(const Replay *replay, int stream) {
    uint64_t total = replay->totals[stream];
    return (RecordRange){total - MIN(total, (uint64_t)replay->ring.slots), total};
}

static double count_records(const RecordRange *ranges, int streams) {
    double count = 0;
    for (int i = 0; i < streams; i++) count += (double)(ranges[i].end - ranges[i].first);
    return count;
}

static bool is_needed(const Layer *layer, const Replay *replay) {
    for (int stream = 0; stream < replay->ring.streams; stream++) {
        RecordRange range = layer->ranges[stream];
        if (range.end > MAX(range.first, held_range(replay, stream).first)) return true;
    }
    return false;
}

// One slow stream can keep any number of old layers alive. Past a point, all is written anew.
static bool is_worth_keeping(const Layers *saved, const Replay *replay) {
    double records = 0;
    int count = 0;
    for (const Layer *layer = saved->items; layer && layer < saved->items + saved->count; layer++) {
        if (!is_needed(layer, replay)) continue;
        records += count_records(layer->ranges, saved->streams);
        count++;
    }
    return count < MAX_LAYERS && records <= 2.0 * replay->ring.streams * (double)replay->ring.slots;
}

Layers layers_plan(const Layers *saved, const Replay *replay, int64_t serial, int64_t chunk_size) {
    Layers plan = {.streams = replay->ring.streams};
    RecordRange *fresh = NEW_ARRAY(RecordRange, plan.streams);
    for (int stream = 0; stream < plan.streams; stream++)
        fresh[stream] = held_range(replay, stream);

    int reusable = is_worth_keeping(saved, replay) ? saved->count : 0;
    for (int i = 0; i < reusable; i++) {
        const Layer *old = &saved->items[i];
        if (!is_needed(old, replay)) continue;
        memcpy(add_layer(&plan, old->serial, old->chunks, old->ranges)->hashes, old->hashes,
               (size_t)old->chunks * sizeof(uint64_t));
        for (int stream = 0; stream < plan.streams; stream++)
            fresh[stream].first = MAX(fresh[stream].first, old->ranges[stream].end);
    }
    int64_t bytes = (int64_t)count_records(fresh, plan.streams) * replay->ring.record_bytes;
    add_layer(&plan, serial, (int)ceil_div(bytes, chunk_size), fresh);
    free(fresh);
    return plan;
}

// The list as bytes -------------------------------------------------------------------------------

void layers_encode(Buffer *out, const Layers *layers) {
    buffer_add_u64(out, (uint64_t)layers->streams);
    buffer_add_u64(out, (uint64_t)layers->count);
    for (int i = 0; i < layers->count; i++) {
        const Layer *layer = &layers->items[i];
        buffer_add_u64(out, (uint64_t)layer->serial);
        buffer_add_u64(out, (uint64_t)layer->chunks);
        buffer_add(out, layer->ranges, (size_t)layers->streams * sizeof(RecordRange));
        buffer_add(out, layer->hashes, (size_t)layer->chunks * sizeof(uint64_t));
    }
}

bool layers_decode(Layers *layers, Reader *reader) {
    uint64_t streams = reader_u64(reader), count = reader_u64(reader);
    if (streams == 0 || streams > INT_MAX || count > MAX_LAYERS) return false;
    *layers = (Layers){.streams = (int)streams};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t serial = reader_u64(reader), chunks = reader_u64(reader);
        const void *ranges = reader_take(reader, streams * sizeof(RecordRange));
        if (!ranges || serial > INT64_MAX || chunks > MAX_CHUNKS) return false;
        Layer *layer = add_layer(layers, (int64_t)serial, (int)chunks, ranges);
        reader_copy(reader, layer->hashes, chunks * sizeof(uint64_t));
    }
    return !reader->overrun;
}

// Chunks ------------------------------------------------------------------------------------------

RecordRange chunk_range(const Layer *layer, int chunk, int stream) {
    RecordRange whole = layer->ranges[stream];
    uint64_t count = whole.end - whole.first, chunks = (uint64_t)layer->chunks;
    return (RecordRange){whole.first + count * (uint64_t)chunk / chunks,
                         whole.first + count * (uint64_t)(chunk + 1) / chunks};
}

Path chunk_path(const char *directory, int64_t serial, int chunk) {
    char name[64];
    text_format(name, sizeof name, "replay-%06" PRId64 "-%04d", serial, chunk);
    return path_join(directory, name);
}

bool chunk_parse_name(const char *name, int64_t *serial) {
    if (!text_starts_with(name, "replay-")) return false;
    char *end;
    *serial = strtoll(name + strlen("replay-"), &end, 10);
    return *end == '-';
}

static size_t chunk_bytes(const Layer *layer, int chunk, const Ring *ring) {
    size_t records = 0;
    for (int stream = 0; stream < ring->streams; stream++) {
        RecordRange range = chunk_range(layer, chunk, stream);
        records += range.end - range.first;
    }
    return records * (size_t)ring->record_bytes;
}

// Moves a chunk between the ring and host memory. A range may wrap around the ring's end.
static void move_chunk(uint8_t *host, const Layer *layer, int chunk, const Replay *replay,
                       bool into_ring) {
    const Ring *ring = &replay->ring;
    Device *device = replay->device;
    for (int stream = 0; stream < ring->streams; stream++) {
        for (RecordRange left = chunk_range(layer, chunk, stream); left.first < left.end;) {
            int64_t slot = (int64_t)(left.first % (uint64_t)ring->slots);
            uint64_t count = MIN(left.end - left.first, (uint64_t)(ring->slots - slot));
            uint8_t *records = (uint8_t *)ring_record(ring, stream, slot);
            size_t bytes = count * (size_t)ring->record_bytes;
            if (into_ring)
                device->write(device, records, host, bytes);
            else
                device->read(device, host, records, bytes);
            host += bytes;
            left.first += count;
        }
    }
}

void chunk_copy(Buffer *out, Layer *layer, int chunk, const Replay *replay) {
    seal_begin(out, KIND);
    move_chunk(buffer_extend(out, chunk_bytes(layer, chunk, &replay->ring)), layer, chunk, replay,
               false);
    layer->hashes[chunk] = seal_end(out);
}

static bool load_chunk(Buffer *file, const Layer *layer, int chunk, const char *directory,
                       const Replay *replay, Error *err) {
    Path path = chunk_path(directory, layer->serial, chunk);
    size_t bytes = chunk_bytes(layer, chunk, &replay->ring);
    file->size = 0;
    if (!file_read(file, path.text, bytes + SEAL_BYTES, err)) return false;
    Seal seal = seal_open(file->data, file->size, KIND, err);
    if (seal.state != SEAL_INTACT) return failure_in(err, "%s", path.text);
    if (seal.hash != layer->hashes[chunk] || seal.contents.left != bytes)
        return bad_input(err, "%s belongs to another checkpoint", path.text);
    if (!records_check(seal.contents.next, bytes / (size_t)replay->ring.record_bytes,
                       replay->spaces, replay->shard_streams, err))
        return bad_input(err, "%s makes no sense: %s", path.text, err->text);
    move_chunk((uint8_t *)seal.contents.next, layer, chunk, replay, true);
    return true;
}

// Whether the layers, in order, leave every record that the ring should hold.
static bool cover_ring(const Layers *layers, const Replay *replay) {
    if (layers->streams != replay->ring.streams) return false;
    for (int stream = 0; stream < layers->streams; stream++) {
        RecordRange missing = held_range(replay, stream);
        uint64_t reached = 0;
        for (int i = 0; i < layers->count; i++) {
            RecordRange range = layers->items[i].ranges[stream];
            if (range.first < reached || range.first > missing.first || range.end < range.first ||
                range.end - range.first > (uint64_t)replay->ring.slots ||
                (range.end > range.first && layers->items[i].chunks == 0))
                return false;
            reached = range.end;
            missing.first = MAX(missing.first, range.end);
        }
        if (missing.first != missing.end) return false;
    }
    return true;
}

bool layers_load(const Layers *layers, const char *directory, const Replay *replay, Error *err) {
    if (!cover_ring(layers, replay)) return bad_input(err, "its replay does not fit this run's");
    Buffer file = {0};
    bool loaded = true;
    for (int i = 0; i < layers->count; i++)
        for (int chunk = 0; loaded && chunk < layers->items[i].chunks; chunk++)
            loaded = load_chunk(&file, &layers->items[i], chunk, directory, replay, err);
    buffer_free(&file);
    return loaded && replay->device->check(replay->device, err);
}
