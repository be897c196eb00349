#include "learner/replay/replay.h"

#include <string.h>

#include "common/base/text.h"
#include "learner/replay/replay_kernels.h"

enum { MAX_STREAMS = 1 << 24, AUTO_STEPS = 1000000, AUTO_BYTES = 1000000000 };

// A round that needs a third stage waits for the round before to end, and the device then idles
// while the rest is staged. One stage of this size holds a round of atari-ppo.
enum { STAGE_BYTES = 8 * DEVICE_UPLOAD_BYTES };

const Setting replay_settings[] = {
    SETTING(INT, ReplayConfig, capacity, "100000",
            "steps kept, over all environments; auto for a million, or as many as fit in 1 GB",
            .min = 1, .max = 1e12, .automatic = true),
    SETTING(INT, ReplayConfig, start, "1000", "steps before the first update", .min = 0,
            .max = 1e12),
    {0},
};

// The budget is fixed, and not what is free, so that a config means the same on every machine.
int64_t replay_capacity(const ReplayConfig *config, const Spaces *spaces) {
    if (config->capacity) return config->capacity;
    int64_t step_bytes = (int64_t)record_layout(spaces).bytes * spaces->agents;
    return MAX(MIN(AUTO_BYTES / step_bytes, AUTO_STEPS), 1);
}

int64_t replay_first_round(const ReplayConfig *config, const RunShape *shape) {
    return ceil_div(MAX(config->start, 1), round_steps(shape)) - 1;
}

bool replay_init(Replay *replay, Device *device, const Spaces *spaces, const RunShape *shape,
                 int64_t steps, int lookahead, Error *err) {
    int64_t envs = (int64_t)shape->shards * shape->envs, streams = envs * spaces->agents;
    if (streams > MAX_STREAMS)
        return bad_input(err, "a run takes at most %d agents in all; lower run.shards or run.envs",
                         MAX_STREAMS);
    RecordLayout layout = record_layout(spaces);
    int64_t entry_bytes = round_up(layout.bytes, sizeof(int64_t)) + (int64_t)sizeof(int64_t);
    if (entry_bytes > DEVICE_UPLOAD_BYTES)
        return bad_input(err, "one frame of this environment takes %s, and the limit is %s",
                         label_bytes(layout.bytes).text, label_bytes(DEVICE_UPLOAD_BYTES).text);

    int history = spaces_longest_history(spaces);
    int64_t stage_bytes = device && !device->is_host ? STAGE_BYTES : DEVICE_UPLOAD_BYTES;
    int64_t most_entries = stage_bytes / entry_bytes;
    int64_t segment_records = segment_max_records(spaces, shape->envs, shape->rollout);
    int64_t round_records = shape->shards * MIN(segment_records, most_entries);
    *replay = (Replay){
        .device = device,
        .spaces = spaces,
        .layout = layout,
        .ring = {.slots = history - 1 + ceil_div(steps, envs) + lookahead,
                 .streams = (int)streams,
                 .record_bytes = layout.bytes},
        .history = history,
        .shard_streams = shape->envs * spaces->agents,
        .stage_capacity = (int)MIN(round_records, most_entries),
        .entry_bytes = (int)entry_bytes,
    };
    return true;
}

void replay_allocate(Replay *replay, Arena *host, Arena *device, Arena *shared, StateList *state) {
    size_t streams = (size_t)replay->ring.streams;
    replay->totals = ARENA_ARRAY(host, uint64_t, streams);
    replay->tails = ARENA_ARRAY(host, StreamTail, streams);
    replay->fresh = ARENA_ARRAY(host, int64_t, streams);
    replay->waiting = ARENA_ARRAY(host, int, streams);
    replay->ring.cursors = ARENA_ARRAY(device, StreamCursor, streams + 1);
    for (int i = 0; i < COUNT_OF(replay->stages); i++) {
        ReplayStage *stage = &replay->stages[i];
        stage->entries = arena_take(shared, replay->stage_capacity, replay->entry_bytes);
        stage->cursors = ARENA_ARRAY(shared, StreamCursor, streams + 1);
    }
    // The cursors are not checkpointed: each flush recomputes them from the totals.
    state_add(state, "replay.totals", STATE_HOST, replay->totals, streams * sizeof(uint64_t));
    state_add(state, "replay.tails", STATE_HOST, replay->tails, streams * sizeof(StreamTail));
}

void replay_allocate_ring(Replay *replay, Arena *arena) {
    Ring *ring = &replay->ring;
    ring->records = arena_take(arena, ring->streams * ring->slots, ring->record_bytes);
}

void replay_allocate_hidden(Replay *replay, int hidden_size, Arena *device, Arena *shared) {
    size_t streams = (size_t)replay->ring.streams, bytes = (size_t)hidden_size * sizeof(float);
    replay->hidden_size = hidden_size;
    if (!hidden_size) return;
    replay->hidden = arena_take(device, streams, bytes);
    for (int i = 0; i < COUNT_OF(replay->stages); i++)
        replay->stages[i].hidden = arena_take(shared, streams, bytes);
}

double replay_ring_bytes(const Replay *replay) {
    const Ring *ring = &replay->ring;
    return (double)ring->streams * (double)ring->slots * ring->record_bytes;
}

// An episode is HISTORY* FIRST MIDDLE* and then an ending. A record that breaks that order begins
// another, so whatever a peer sends, no sample joins what does not belong together.
static bool continues_episode(uint32_t previous, uint32_t kind) {
    if (kind == RECORD_HISTORY || kind == RECORD_FIRST) return previous == RECORD_HISTORY;
    return previous == RECORD_FIRST || previous == RECORD_MIDDLE;
}

// Returns the new record's age.
static uint16_t extend_tail(StreamTail *tail, uint32_t kind) {
    uint16_t age = continues_episode(tail->kind, kind) ? tail->next_age : 0;
    *tail = (StreamTail){.kind = (uint16_t)kind, .next_age = (uint16_t)MIN(age + 1, UINT16_MAX)};
    return age;
}

static ReplayStage *writable_stage(Replay *replay) {
    ReplayStage *stage = &replay->stages[replay->filling];
    if (stage->sent) replay->device->wait(replay->device, stage->consumed);
    stage->sent = false;
    return stage;
}

void replay_begin_round(Replay *replay) {
    memset(replay->fresh, 0, (size_t)replay->ring.streams * sizeof *replay->fresh);
    replay->fresh_observations = 0;
}

void replay_stage_hidden(Replay *replay, const Segment *segments) {
    if (!replay->hidden_size) return;
    float *staged = writable_stage(replay)->hidden;
    size_t shards = (size_t)(replay->ring.streams / replay->shard_streams);
    size_t floats = (size_t)replay->shard_streams * (size_t)replay->hidden_size;
    for (size_t shard = 0; shard < shards; shard++)
        memcpy(staged + shard * floats, segments[shard].hidden, floats * sizeof(float));
    replay->device->copy(replay->device, replay->hidden, staged, shards * floats * sizeof(float));
}

int64_t replay_stage(Replay *replay, int shard, const uint8_t *records, int64_t count) {
    const Ring *ring = &replay->ring;
    uint8_t *entries = writable_stage(replay)->entries;
    int64_t taken = 0;
    for (; taken < count && replay->staged < replay->stage_capacity; taken++) {
        const uint8_t *record = records + taken * ring->record_bytes;
        RecordHeader header;
        memcpy(&header, record, sizeof header);
        int stream = shard * replay->shard_streams + header.stream;
        // A scatter's rows run in any order, so no two may have the same slot.
        if (replay->waiting[stream] == ring->slots) break;
        replay->waiting[stream]++;
        replay->fresh[stream]++;
        replay->fresh_observations +=
            header.kind != RECORD_HISTORY && header.kind != RECORD_TERMINAL;

        int64_t slot = (int64_t)(replay->totals[stream]++ % (uint64_t)ring->slots);
        int64_t place = stream * ring->slots + slot;
        header.age = extend_tail(&replay->tails[stream], header.kind);
        uint8_t *entry = entries + (size_t)replay->staged++ * replay->entry_bytes;
        memcpy(entry, &place, sizeof place);
        memcpy(entry + sizeof place, record, ring->record_bytes);
        memcpy(entry + sizeof place, &header, sizeof header);
    }
    return taken;
}

void replay_totals_after(uint64_t *totals, const Replay *replay, const Segment *segments,
                         int shards) {
    memcpy(totals, replay->totals, (size_t)replay->ring.streams * sizeof *totals);
    for (int shard = 0; shard < shards; shard++) {
        for (size_t i = 0; i < segments[shard].header.record_count; i++) {
            RecordHeader header;
            memcpy(&header, segments[shard].records + i * replay->ring.record_bytes, sizeof header);
            totals[shard * replay->shard_streams + header.stream]++;
        }
    }
}

static void write_cursors(StreamCursor *cursors, const Replay *replay) {
    uint64_t slots = (uint64_t)replay->ring.slots;
    int64_t held_before = 0;
    for (int stream = 0; stream < replay->ring.streams; stream++) {
        uint64_t total = replay->totals[stream], held = MIN(total, slots);
        cursors[stream] = (StreamCursor){held_before, (int64_t)((total - held) % slots),
                                         MIN(replay->fresh[stream], (int64_t)held)};
        held_before += (int64_t)held;
    }
    cursors[replay->ring.streams] = (StreamCursor){.held_before = held_before};
}

void replay_flush(Replay *replay) {
    Device *device = replay->device;
    const Ring *ring = &replay->ring;
    ReplayStage *stage = writable_stage(replay);
    int most_rows = DEVICE_UPLOAD_BYTES / replay->entry_bytes;
    for (int first = 0; first < replay->staged; first += most_rows) {
        int rows = MIN(replay->staged - first, most_rows);
        const uint8_t *entries = stage->entries + (size_t)first * replay->entry_bytes;
        size_t bytes = (size_t)rows * replay->entry_bytes;
        int words = ring->record_bytes / (int)sizeof(uint32_t);
        replay_scatter(device, rows, words,
                       (ReplayScatter){.ring = (uint32_t *)ring->records,
                                       .entries = device->upload(device, entries, bytes),
                                       .words = words,
                                       .entry_bytes = replay->entry_bytes});
    }
    write_cursors(stage->cursors, replay);
    device->copy(device, ring->cursors, stage->cursors, (ring->streams + 1) * sizeof(StreamCursor));
    stage->consumed = device->mark(device);
    stage->sent = true;

    replay->filling = (replay->filling + 1) % COUNT_OF(replay->stages);
    replay->staged = 0;
    memset(replay->waiting, 0, ring->streams * sizeof(int));
}
