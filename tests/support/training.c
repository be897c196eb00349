#include "tests/support/training.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "tests/support/testing.h"

enum { MAX_SECTIONS = 8, HORIZON_STEPS = 1000 };

void *fetch(Device *device, const void *from, size_t bytes) {
    void *copy = memory_zeroed(bytes, 1);
    device_finish(device);
    device->read(device, copy, from, bytes);
    return copy;
}

Spaces plain_spaces(int inputs, int actions) {
    return (Spaces){
        .agents = 1,
        .field_count = 1,
        .fields = {{.name = "x", .type = FIELD_F32, .rank = 1, .shape = {inputs}, .history = 1}},
        .actions = {.count = 1, .choices = {actions}},
    };
}

uint8_t *add_record(Buffer *records, const Spaces *spaces, int stream, RecordKind kind, int action,
                    float reward) {
    RecordLayout layout = record_layout(spaces);
    uint8_t *record = memset(buffer_extend(records, layout.bytes), 0, layout.bytes);
    // The age is the learner's to fill in, so it must not matter.
    RecordHeader header = {.reward = reward, .stream = (uint16_t)stream, .age = 77, .kind = kind};
    memcpy(record, &header, sizeof header);
    memcpy(record + layout.action, &action, sizeof action);
    return record;
}

static RecordKind random_kind(RecordKind last, uint64_t key) {
    uint32_t die = rng_below(key, 20);
    if (die == 0) return (RecordKind)rng_below(key >> 32, RECORD_KINDS);
    if (last != RECORD_FIRST && last != RECORD_MIDDLE)
        return die < 8 ? RECORD_HISTORY : RECORD_FIRST;
    return die < 3 ? RECORD_TERMINAL : die < 5 ? RECORD_TRUNCATED : RECORD_MIDDLE;
}

static void fill_frame(uint8_t *frame, const Field *field, uint64_t key) {
    for (int i = 0; i < field_frame_size(field); i++) {
        uint64_t bits = rng_split(key, i);
        float value = 2 * rng_uniform(bits) - 1;
        if (field->type == FIELD_U8)
            frame[i] = (uint8_t)rng_below(bits, (uint32_t)field->high + 1);
        else
            memcpy(frame + i * sizeof value, &value, sizeof value);
    }
}

void add_random_record(Buffer *records, const Spaces *spaces, int stream, RecordKind *last_kind,
                       uint64_t key) {
    RecordLayout layout = record_layout(spaces);
    int choices = spaces->actions.choices[0];
    *last_kind = random_kind(*last_kind, rng_split(key, 0));
    uint8_t *record =
        add_record(records, spaces, stream, *last_kind, (int)rng_below(rng_split(key, 1), choices),
                   4 * rng_uniform(rng_split(key, 2)) - 2);
    for (int i = 0; i < choices && spaces->actions.masked; i++)
        record[layout.mask + i] = (uint8_t)rng_below(rng_split(rng_split(key, 3), i), 2);
    for (int i = 0; i < spaces->field_count; i++)
        fill_frame(record + layout.frames[i], &spaces->fields[i], rng_split(key, 4 + i));
}

static void read_settings(DqnConfig *out, const char *text) {
    Binding bindings[MAX_SECTIONS];
    int count = 0;
    for (const Section *part = algorithm_dqn.sections; part->section; part++)
        bindings[count++] = (Binding){part->section, part->table, (char *)out + part->offset};
    Config config = {0};
    Error err;
    assert_ok(config_parse(&config, text, strlen(text), "test", &err), err);
    assert_ok(settings_check_keys(bindings, count, &config, NULL, &err), err);
    assert_ok(settings_read(bindings, count, &config, &err), err);
    settings_fix_spans(bindings, count, HORIZON_STEPS);
    config_free(&config);
}

bool rig_try_open(Rig *rig, const char *settings, Error *err) {
    assert_true(rig->shape.shards <= RIG_MAX_SHARDS);
    if (!rig->device) rig->device = test_device();
    read_settings(&rig->config, settings);
    rig->trainer =
        trainer_new(&algorithm_dqn, &rig->config, &rig->shape, &rig->spaces, rig->device, err);
    return rig->trainer != NULL;
}

void rig_open(Rig *rig, const char *settings) {
    Error err;
    assert_ok(rig_try_open(rig, settings, &err), err);
}

void rig_close(Rig *rig) {
    trainer_free(rig->trainer);
    rig->device->close(rig->device);
    for (int shard = 0; shard < RIG_MAX_SHARDS; shard++) buffer_free(&rig->records[shard]);
}

void rig_invent_round(Rig *rig, int64_t round) {
    uint64_t draws = 0, key = rng_mix((uint64_t)round + 1);
    for (int shard = 0; shard < rig->shape.shards; shard++) {
        for (int stream = 0; stream < rig->shape.envs * rig->spaces.agents; stream++) {
            RecordKind kind = round == 0 ? RECORD_TERMINAL : RECORD_MIDDLE;
            for (int step = 0; step < rig->shape.rollout; step++)
                add_random_record(&rig->records[shard], &rig->spaces, stream, &kind,
                                  rng_split(key, draws++));
        }
    }
}

void rig_queue(Rig *rig) {
    Segment segments[RIG_MAX_SHARDS] = {0};
    for (int shard = 0; shard < rig->shape.shards; shard++) {
        const Buffer *records = &rig->records[shard];
        segments[shard].header.record_count = records->size / record_layout(&rig->spaces).bytes;
        segments[shard].records = (const uint8_t *)records->data;
    }
    trainer_queue(rig->trainer, segments);
    for (int shard = 0; shard < rig->shape.shards; shard++) {
        Buffer *records = &rig->records[shard];
        // The trainer may not look at them again.
        if (records->size) memset(records->data, 0xff, records->size);
        records->size = 0;
    }
}

RoundResult rig_collect(Rig *rig) {
    RoundResult result;
    Error err;
    assert_ok(trainer_collect(rig->trainer, &result, &err), err);
    return result;
}

RoundResult rig_train(Rig *rig) {
    rig_queue(rig);
    return rig_collect(rig);
}

static const StatePiece *device_piece(const Rig *rig, const char *name) {
    const StatePiece *piece = state_find(trainer_state(rig->trainer), name);
    CHECK(piece && piece->place == STATE_DEVICE);
    return piece;
}

float *rig_get(const Rig *rig, const char *name) {
    const StatePiece *piece = device_piece(rig, name);
    return fetch(rig->device, piece->data, piece->bytes);
}

void rig_set(const Rig *rig, const char *name, const float *values) {
    const StatePiece *piece = device_piece(rig, name);
    device_finish(rig->device);
    rig->device->write(rig->device, piece->data, values, piece->bytes);
}

float train_metric_value(const RoundResult *result, const char *name) {
    for (int i = 0; i < result->train_metric_count; i++)
        if (text_equal(result->train_metrics[i].name, name)) return result->train_metrics[i].value;
    fail_msg("there is no training metric %s", name);
    return NAN;
}
