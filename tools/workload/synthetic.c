#include "tools/workload/synthetic.h"

#include <string.h>

#include "common/base/rng.h"

enum { ENDING_ODDS = 16 }; // a step terminates once in this many, and is truncated as often
enum { DRAW_ACTION, DRAW_REWARD, DRAW_ENDING, DRAW_FRAME, DRAW_RESTART };

// One agent's records, as they are being written.
typedef struct {
    Buffer *out;
    const Spaces *spaces;
    RecordLayout layout;
    int number; // within the shard
    uint64_t key;
} AgentStream;

static uint64_t draw(const AgentStream *stream, int64_t step, int what) {
    return rng_split(rng_split(stream->key, (uint64_t)step), (uint64_t)what);
}

static int32_t choice_at(const AgentStream *stream, int64_t step, int part) {
    uint64_t bits = rng_split(draw(stream, step, DRAW_ACTION), (uint64_t)part);
    return (int32_t)rng_below(bits, (uint32_t)stream->spaces->actions.choices[part]);
}

// Draws it uniformly, and returns its log probability.
static float fill_action(void *action, const AgentStream *stream, int64_t step) {
    const ActionSpace *space = &stream->spaces->actions;
    float log_prob = 0;
    for (int i = 0; i < space->count; i++) {
        float range = space->continuous ? space->high[i] - space->low[i] : (float)space->choices[i];
        float share = rng_uniform(rng_split(draw(stream, step, DRAW_ACTION), (uint64_t)i));
        if (space->continuous)
            ((float *)action)[i] = MIN(space->low[i] + share * range, space->high[i]);
        else
            ((int32_t *)action)[i] = choice_at(stream, step, i);
        if (range > 0) log_prob -= fmath_log(range);
    }
    return log_prob;
}

static void fill_mask(uint8_t *mask, const AgentStream *stream, int64_t step, uint64_t key) {
    const ActionSpace *space = &stream->spaces->actions;
    uint64_t draws = 0;
    for (int part = 0; part < space->count; mask += space->choices[part++]) {
        for (int i = 0; i < space->choices[part]; i++)
            mask[i] = (uint8_t)rng_below(rng_split(key, draws++), 2);
        mask[choice_at(stream, step, part)] = 1;
    }
}

static void fill_frame(void *frame, const Field *field, uint64_t key) {
    for (int i = 0, size = field_frame_size(field); i < size; i++) {
        uint64_t bits = rng_split(key, (uint64_t)i);
        if (field->type == FIELD_U8)
            ((uint8_t *)frame)[i] = (uint8_t)rng_below(bits, (uint32_t)field->high + 1);
        else
            ((float *)frame)[i] = 2 * rng_uniform(bits) - 1;
    }
}

// Adds what the agent sees before `step`. The record is good until the next is added.
static RecordHeader *add_record(const AgentStream *stream, RecordKind kind, int64_t step,
                                uint64_t key) {
    const Spaces *spaces = stream->spaces;
    size_t bytes = (size_t)stream->layout.bytes;
    uint8_t *record = memset(buffer_extend(stream->out, bytes), 0, bytes);
    for (int i = 0; i < spaces->field_count; i++)
        fill_frame(record + stream->layout.frames[i], &spaces->fields[i],
                   rng_split(key, (uint64_t)i + 1));
    if (spaces->actions.masked)
        fill_mask(record + stream->layout.mask, stream, step, rng_split(key, 0));
    RecordHeader *header = (RecordHeader *)record;
    *header = (RecordHeader){.stream = (uint16_t)stream->number, .kind = kind};
    return header;
}

// An episode begins with none, some or all of its history.
static void add_restart(const AgentStream *stream, int64_t step) {
    int history = 1;
    for (int i = 0; i < stream->spaces->field_count; i++)
        history = MAX(history, stream->spaces->fields[i].history);
    uint64_t key = draw(stream, step, DRAW_RESTART);
    for (int left = (int)rng_below(key, (uint32_t)history); left >= 0; left--)
        add_record(stream, left ? RECORD_HISTORY : RECORD_FIRST, step,
                   rng_split(key, (uint64_t)left));
}

static void add_step(const AgentStream *stream, int64_t step) {
    uint32_t die = rng_below(draw(stream, step, DRAW_ENDING), ENDING_ODDS);
    RecordKind kind = die == 0 ? RECORD_TERMINAL : die == 1 ? RECORD_TRUNCATED : RECORD_MIDDLE;
    RecordHeader *header = add_record(stream, kind, step + 1, draw(stream, step, DRAW_FRAME));
    header->reward = 3 * rng_uniform(draw(stream, step, DRAW_REWARD)) - 1;
    header->log_prob = fill_action((uint8_t *)header + stream->layout.action, stream, step);
    if (kind != RECORD_MIDDLE) add_restart(stream, step + 1);
}

void synthetic_segment(Buffer *out, const Spaces *spaces, const RunShape *shape, int hidden_size,
                       int shard, int64_t round) {
    SegmentHeader header = {0};
    out->size = 0;
    buffer_add(out, &header, sizeof header);
    AgentStream stream = {.out = out, .spaces = spaces, .layout = record_layout(spaces)};
    for (; stream.number < shape->envs * spaces->agents; stream.number++) {
        stream.key =
            rng_bits(shape->seed, RNG_ENVIRONMENT, (uint64_t)shard, (uint64_t)stream.number);
        if (round == 0) add_restart(&stream, 0);
        for (int step = 0; step < shape->rollout; step++)
            add_step(&stream, round * shape->rollout + step);
    }
    header.record_count = (uint32_t)((out->size - sizeof header) / (size_t)stream.layout.bytes);
    uint64_t key = rng_split(stream.key, (uint64_t)~round);
    for (int64_t i = 0; i < (int64_t)stream.number * hidden_size; i++)
        buffer_add(out, &(float){2 * rng_uniform(rng_split(key, (uint64_t)i)) - 1}, sizeof(float));
    memcpy(out->data, &header, sizeof header);
}
