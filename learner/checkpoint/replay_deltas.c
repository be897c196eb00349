#include "learner/checkpoint/replay_deltas.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/checkpoint/envelope.h"

static const char KIND[] = "RONDORPL";
enum { MAX_CHUNKS = 1 << 20 };

void replay_deltas_free(ReplayDeltas *deltas) {
    for (int i = 0; i < deltas->count; i++) {
        free(deltas->items[i].ranges);
        free(deltas->items[i].hashes);
    }
    free(deltas->items);
    *deltas = (ReplayDeltas){0};
}

static ReplayDelta *add_delta(ReplayDeltas *deltas, int64_t serial, int chunks,
                              const RecordRange *ranges) {
    deltas->items = memory_resize(deltas->items, (size_t)(deltas->count + 1) * sizeof(ReplayDelta));
    ReplayDelta *delta = &deltas->items[deltas->count++];
    *delta = (ReplayDelta){serial, chunks, NEW_ARRAY(RecordRange, deltas->streams),
                           NEW_ARRAY(uint64_t, chunks + 1)};
    memcpy(delta->ranges, ranges, (size_t)deltas->streams * sizeof(RecordRange));
    return delta;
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

static bool is_needed(const ReplayDelta *delta, const Replay *replay) {
    for (int stream = 0; stream < replay->ring.streams; stream++) {
        RecordRange range = delta->ranges[stream];
        if (range.end > MAX(range.first, held_range(replay, stream).first)) return true;
    }
    return false;
}

// One slow stream can keep any number of old deltas alive. Once they hold twice the ring, the whole
// ring is written again.
static bool is_worth_keeping(const ReplayDeltas *saved, const Replay *replay) {
    double records = 0;
    int count = 0;
    for (const ReplayDelta *delta = saved->items; delta && delta < saved->items + saved->count;
         delta++) {
        if (!is_needed(delta, replay)) continue;
        records += count_records(delta->ranges, saved->streams);
        count++;
    }
    return count < MAX_REPLAY_DELTAS &&
           records <= 2.0 * replay->ring.streams * (double)replay->ring.slots;
}

ReplayDeltas replay_deltas_plan(const ReplayDeltas *saved, const Replay *replay, int64_t serial,
                                int64_t chunk_size) {
    ReplayDeltas plan = {.streams = replay->ring.streams};
    RecordRange *fresh = NEW_ARRAY(RecordRange, plan.streams);
    for (int stream = 0; stream < plan.streams; stream++)
        fresh[stream] = held_range(replay, stream);

    int reusable = is_worth_keeping(saved, replay) ? saved->count : 0;
    for (int i = 0; i < reusable; i++) {
        const ReplayDelta *old = &saved->items[i];
        if (!is_needed(old, replay)) continue;
        memcpy(add_delta(&plan, old->serial, old->chunks, old->ranges)->hashes, old->hashes,
               (size_t)old->chunks * sizeof(uint64_t));
        for (int stream = 0; stream < plan.streams; stream++)
            fresh[stream].first = MAX(fresh[stream].first, old->ranges[stream].end);
    }
    int64_t bytes = (int64_t)count_records(fresh, plan.streams) * replay->ring.record_bytes;
    add_delta(&plan, serial, (int)ceil_div(bytes, chunk_size), fresh);
    free(fresh);
    return plan;
}

// The list as bytes -------------------------------------------------------------------------------

void replay_deltas_encode(Buffer *out, const ReplayDeltas *deltas) {
    buffer_add_u64(out, (uint64_t)deltas->streams);
    buffer_add_u64(out, (uint64_t)deltas->count);
    for (int i = 0; i < deltas->count; i++) {
        const ReplayDelta *delta = &deltas->items[i];
        buffer_add_u64(out, (uint64_t)delta->serial);
        buffer_add_u64(out, (uint64_t)delta->chunks);
        buffer_add(out, delta->ranges, (size_t)deltas->streams * sizeof(RecordRange));
        buffer_add(out, delta->hashes, (size_t)delta->chunks * sizeof(uint64_t));
    }
}

bool replay_deltas_decode(ReplayDeltas *deltas, Reader *reader) {
    uint64_t streams = reader_u64(reader), count = reader_u64(reader);
    if (streams == 0 || streams > INT_MAX || count > MAX_REPLAY_DELTAS) return false;
    *deltas = (ReplayDeltas){.streams = (int)streams};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t serial = reader_u64(reader), chunks = reader_u64(reader);
        const void *ranges = reader_take(reader, streams * sizeof(RecordRange));
        if (!ranges || serial > INT64_MAX || chunks > MAX_CHUNKS) return false;
        ReplayDelta *delta = add_delta(deltas, (int64_t)serial, (int)chunks, ranges);
        reader_copy(reader, delta->hashes, chunks * sizeof(uint64_t));
    }
    return !reader->overrun;
}

// Chunks ------------------------------------------------------------------------------------------

RecordRange chunk_range(const ReplayDelta *delta, int chunk, int stream) {
    RecordRange whole = delta->ranges[stream];
    uint64_t count = whole.end - whole.first, chunks = (uint64_t)delta->chunks;
    return (RecordRange){whole.first + count * (uint64_t)chunk / chunks,
                         whole.first + count * (uint64_t)(chunk + 1) / chunks};
}

Path chunk_name(int64_t serial, int chunk) {
    char name[64];
    text_format(name, sizeof name, "replay-%06" PRId64 "-%04d", serial, chunk);
    return path_join(CHECKPOINT_FOLDER, name);
}

bool chunk_parse_name(const char *name, int64_t *serial) {
    if (!text_starts_with(name, "replay-")) return false;
    char *end;
    *serial = strtoll(name + strlen("replay-"), &end, 10);
    return *end == '-';
}

static size_t chunk_bytes(const ReplayDelta *delta, int chunk, const Ring *ring) {
    size_t records = 0;
    for (int stream = 0; stream < ring->streams; stream++) {
        RecordRange range = chunk_range(delta, chunk, stream);
        records += range.end - range.first;
    }
    return records * (size_t)ring->record_bytes;
}

// Moves a chunk between the ring and host memory. A range may wrap around the ring's end.
static void move_chunk(uint8_t *host, const ReplayDelta *delta, int chunk, const Replay *replay,
                       bool into_ring) {
    const Ring *ring = &replay->ring;
    Device *device = replay->device;
    for (int stream = 0; stream < ring->streams; stream++) {
        for (RecordRange left = chunk_range(delta, chunk, stream); left.first < left.end;) {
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

void chunk_copy(Buffer *out, ReplayDelta *delta, int chunk, const Replay *replay) {
    envelope_begin(out, KIND);
    move_chunk(buffer_extend(out, chunk_bytes(delta, chunk, &replay->ring)), delta, chunk, replay,
               false);
    delta->hashes[chunk] = envelope_end(out);
}

static bool load_chunk(Buffer *file, const ReplayDelta *delta, int chunk, const Folder *run,
                       const Replay *replay, Error *err) {
    Path name = chunk_name(delta->serial, chunk), path = folder_path(run, name.text);
    size_t bytes = chunk_bytes(delta, chunk, &replay->ring);
    file->size = 0;
    if (!folder_read(file, run, name.text, bytes + ENVELOPE_BYTES, err)) return false;
    Envelope envelope = envelope_open(file->data, file->size, KIND, err);
    if (envelope.state != ENVELOPE_INTACT) return failure_in(err, "%s", path.text);
    if (envelope.hash != delta->hashes[chunk] || envelope.contents.left != bytes)
        return bad_input(err, "%s belongs to another checkpoint", path.text);
    if (!records_check(envelope.contents.next, bytes / (size_t)replay->ring.record_bytes,
                       replay->spaces, replay->shard_streams, err))
        return bad_input(err, "%s makes no sense: %s", path.text, err->text);
    move_chunk((uint8_t *)envelope.contents.next, delta, chunk, replay, true);
    return true;
}

// Whether the deltas, in order, leave every record that the ring should hold.
static bool cover_ring(const ReplayDeltas *deltas, const Replay *replay) {
    if (deltas->streams != replay->ring.streams) return false;
    for (int stream = 0; stream < deltas->streams; stream++) {
        RecordRange missing = held_range(replay, stream);
        uint64_t reached = 0;
        for (int i = 0; i < deltas->count; i++) {
            RecordRange range = deltas->items[i].ranges[stream];
            if (range.first < reached || range.first > missing.first || range.end < range.first ||
                range.end - range.first > (uint64_t)replay->ring.slots ||
                (range.end > range.first && deltas->items[i].chunks == 0))
                return false;
            reached = range.end;
            missing.first = MAX(missing.first, range.end);
        }
        if (missing.first != missing.end) return false;
    }
    return true;
}

bool replay_deltas_load(const ReplayDeltas *deltas, const Folder *run, const Replay *replay,
                        Error *err) {
    if (!cover_ring(deltas, replay)) return bad_input(err, "its replay does not fit this run's");
    Buffer file = {0};
    bool loaded = true;
    for (int i = 0; i < deltas->count; i++)
        for (int chunk = 0; loaded && chunk < deltas->items[i].chunks; chunk++)
            loaded = load_chunk(&file, &deltas->items[i], chunk, run, replay, err);
    buffer_free(&file);
    return loaded && replay->device->check(replay->device, err);
}
