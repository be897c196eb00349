#include "common/data/segment.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/base/finite.h"

_Static_assert((int)RECORD_MAX_FIELDS == (int)SPACES_MAX_FIELDS, "a record holds every field");

RecordLayout record_layout(const Spaces *spaces) {
    RecordLayout layout = {.action = sizeof(RecordHeader)};
    int next = layout.action + spaces->actions.count * (int)sizeof(int32_t);
    for (int i = 0; i < spaces->field_count; i++) {
        layout.frames[i] = next;
        next += (int)round_up(field_frame_bytes(&spaces->fields[i]), 4);
    }
    layout.mask = next;
    if (spaces->actions.masked) next += (int)round_up(spaces_choice_count(spaces), 4);
    layout.bytes = next;
    return layout;
}

// Settings can ask for more than any integer holds. Such a size is simply too large.
static int64_t add_product(int64_t sum, int64_t count, int64_t size) {
    int64_t product = 0;
    if (__builtin_mul_overflow(count, size, &product) || __builtin_add_overflow(sum, product, &sum))
        return INT64_MAX;
    return sum;
}

// A restart is a final record and then a first observation. One may come in every step, beside the
// step's own record, and one more at the start of the round.
int64_t segment_max_records(const Spaces *spaces, int envs, int steps) {
    int64_t restart = 1 + spaces_longest_history(spaces);
    return add_product(0, (int64_t)envs * spaces->agents, steps * (1 + restart) + restart);
}

static int64_t max_episodes(const Spaces *spaces, int envs, int steps) {
    return add_product(0, (int64_t)envs * spaces->agents, (int64_t)steps + 1);
}

static int64_t hidden_floats(const Spaces *spaces, int envs, int hidden_size) {
    return add_product(0, (int64_t)envs * spaces->agents, hidden_size);
}

static int64_t segment_bytes(const Spaces *spaces, int64_t records, int64_t episodes,
                             int64_t hidden, int64_t state_bytes) {
    int64_t bytes = add_product(sizeof(SegmentHeader), records, record_layout(spaces).bytes);
    bytes = add_product(bytes, episodes, episode_width(spaces) * (int64_t)sizeof(float));
    bytes = add_product(bytes, hidden, sizeof(float));
    return add_product(bytes, state_bytes, 1);
}

int64_t segment_max_bytes(const Spaces *spaces, int envs, int steps, int hidden_size,
                          int64_t state_bytes) {
    return segment_bytes(spaces, segment_max_records(spaces, envs, steps),
                         max_episodes(spaces, envs, steps),
                         hidden_floats(spaces, envs, hidden_size), state_bytes);
}

static bool check_sizes(const SegmentHeader *header, size_t bytes, const Spaces *spaces, int envs,
                        int steps, int64_t hidden, Error *err) {
    if (header->flags & ~(uint32_t)SEGMENT_EPISODES_LOST)
        return failure(err, "the segment has unknown flags %#x", header->flags);
    if (header->record_count > segment_max_records(spaces, envs, steps))
        return failure(err, "the segment has %u records, more than a round can make",
                       header->record_count);
    if (header->episode_count > max_episodes(spaces, envs, steps))
        return failure(err, "the segment has %u episodes, more than a round can finish",
                       header->episode_count);
    int64_t wanted = segment_bytes(spaces, header->record_count, header->episode_count, hidden,
                                   header->state_bytes);
    if ((size_t)wanted == bytes) return true;
    return failure(err, "the segment has %zu bytes, but its header says %" PRId64, bytes, wanted);
}

static bool check_header(const RecordHeader *header, int streams, Error *err) {
    if (header->kind >= RECORD_KINDS) return failure(err, "unknown kind %u", header->kind);
    if (header->stream >= streams)
        return failure(err, "stream %d is not one of the shard's %d", header->stream, streams);
    if (!fmath_finite(header->reward)) return failure(err, "the reward is not finite");
    if (!fmath_finite(header->log_prob)) return failure(err, "the log probability is not finite");
    return true;
}

// Even where no action was taken, since a kernel may still use the choice as an index.
static bool check_choices(const int32_t *action, const ActionSpace *space, Error *err) {
    for (int i = 0; i < space->count; i++)
        if (action[i] < 0 || action[i] >= space->choices[i])
            return failure(err, "action %d is %d, not one of %d choices", i, action[i],
                           space->choices[i]);
    return true;
}

static bool check_bounded(const float *action, const ActionSpace *space, uint32_t kind,
                          Error *err) {
    if (!all_finite(action, space->count)) return failure(err, "the action is not finite");
    if (kind == RECORD_HISTORY || kind == RECORD_FIRST) return true;
    for (int i = 0; i < space->count; i++)
        if (action[i] < space->low[i] || action[i] > space->high[i])
            return failure(err, "action %d is %g, outside %g to %g", i, action[i], space->low[i],
                           space->high[i]);
    return true;
}

static bool check_mask(const uint8_t *mask, const ActionSpace *space, uint32_t kind, Error *err) {
    if (kind != RECORD_FIRST && kind != RECORD_MIDDLE) return true;
    return mask_is_playable(mask, space) || failure(err, "the mask allows no action");
}

bool records_check(const uint8_t *records, size_t count, const Spaces *spaces, int streams,
                   Error *err) {
    RecordLayout layout = record_layout(spaces);
    int floats[SPACES_MAX_FIELDS] = {0};
    for (int f = 0; f < spaces->field_count; f++)
        if (spaces->fields[f].type == FIELD_F32) floats[f] = field_frame_size(&spaces->fields[f]);

    const ActionSpace *space = &spaces->actions;
    const uint8_t *record = records;
    for (size_t i = 0; i < count; i++, record += layout.bytes) {
        const RecordHeader *header = (const RecordHeader *)record;
        const void *action = record + layout.action;
        bool ok = check_header(header, streams, err) &&
                  (space->continuous ? check_bounded(action, space, header->kind, err)
                                     : check_choices(action, space, err));
        if (ok && space->masked) ok = check_mask(record + layout.mask, space, header->kind, err);
        for (int f = 0; ok && f < spaces->field_count; f++)
            if (!all_finite((const float *)(record + layout.frames[f]), floats[f]))
                ok = failure(err, "the field '%s' is not finite", spaces->fields[f].name);
        if (!ok) return failure_in(err, "record %zu", i);
    }
    return true;
}

static bool check_episodes(const Segment *segment, const Spaces *spaces, Error *err) {
    const float *episode = segment->episodes;
    for (uint32_t i = 0; i < segment->header.episode_count; i++, episode += episode_width(spaces)) {
        bool sound = all_finite(episode, EPISODE_METRICS);
        for (int f = 0; f < spaces->metric_count; f++)
            sound &= !isinf(episode[EPISODE_METRICS + f]);
        if (sound) continue;
        return failure(err, "episode %u of the segment has a result that is not finite", i);
    }
    return true;
}

bool segment_parse(Segment *segment, const void *data, size_t bytes, const Spaces *spaces, int envs,
                   int steps, int hidden_size, Error *err) {
    SegmentHeader *header = &segment->header;
    if (bytes < sizeof *header)
        return failure(err, "the segment has %zu bytes, too few for a header", bytes);
    memcpy(header, data, sizeof *header);
    int64_t hidden = hidden_floats(spaces, envs, hidden_size);
    if (!check_sizes(header, bytes, spaces, envs, steps, hidden, err)) return false;

    size_t record_bytes = (size_t)header->record_count * record_layout(spaces).bytes;
    segment->records = (const uint8_t *)data + sizeof *header;
    segment->episodes = (const float *)(segment->records + record_bytes);
    segment->hidden = segment->episodes + (size_t)header->episode_count * episode_width(spaces);
    segment->state = (const uint8_t *)data + bytes - header->state_bytes;
    if (!records_check(segment->records, header->record_count, spaces, envs * spaces->agents, err))
        return failure_in(err, "the segment");
    if (!all_finite(segment->hidden, hidden))
        return failure(err, "the segment has a hidden state that is not finite");
    return check_episodes(segment, spaces, err);
}

double episodes_mean(const float *results, int64_t count, int width, int column) {
    double sum = 0;
    int64_t values = 0;
    for (int64_t i = 0; i < count; i++) {
        float value = results[i * width + column];
        if (column >= EPISODE_METRICS && isnan(value)) continue;
        sum += value;
        values++;
    }
    return values > 0 ? sum / (double)values : NAN;
}
