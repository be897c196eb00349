#include "learner/report/event_record.h"

#include <math.h>
#include <pthread.h>

#include "common/base/text.h"
#include "proto/tensorboard.pb-c.h"

// Checksums ---------------------------------------------------------------------------------------

static uint32_t crc_of_byte[256];

static void fill_crc_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0x82F63B78 : 0);
        crc_of_byte[byte] = crc;
    }
}

// Castagnoli's polynomial, which is not zlib's.
uint32_t crc32c(const void *data, size_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CHECK(pthread_once(&once, fill_crc_table) == 0);
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < bytes; i++)
        crc = (crc >> 8) ^ crc_of_byte[(crc ^ ((const uint8_t *)data)[i]) & 255];
    return ~crc;
}

static uint32_t checksum(const void *data, size_t bytes) {
    uint32_t crc = crc32c(data, bytes);
    return (crc >> 15 | crc << 17) + 0xA282EAD8;
}

static void add_checked(Buffer *out, const void *data, size_t bytes) {
    uint32_t sum = checksum(data, bytes);
    buffer_add(out, data, bytes);
    buffer_add(out, &sum, sizeof sum);
}

static bool read_checked(void *data, size_t bytes, FILE *file) {
    uint32_t sum;
    return fread(data, bytes, 1, file) == 1 && fread(&sum, sizeof sum, 1, file) == 1 &&
           sum == checksum(data, bytes);
}

// Records -----------------------------------------------------------------------------------------

enum { TAG_SIZE = 16 + METRIC_NAME_SIZE, EVENT_MAX_BYTES = 32 + METRICS_MAX * (TAG_SIZE + 16) };

void event_add_record(Buffer *out, const void *event, size_t bytes) {
    add_checked(out, &(uint64_t){bytes}, sizeof(uint64_t));
    add_checked(out, event, bytes);
}

static void add_event(Buffer *out, double time, uint64_t step, Board__Event *event) {
    uint8_t packed[EVENT_MAX_BYTES];
    event->wall_time = time;
    event->step = step;
    CHECK(board__event__get_packed_size(event) <= sizeof packed);
    event_add_record(out, packed, board__event__pack(event, packed));
}

void event_add_version(Buffer *out, double time) {
    Board__Event event = BOARD__EVENT__INIT;
    event.file_version = (char[]){"brain.Event:2"};
    add_event(out, time, 0, &event);
}

void event_add_restart(Buffer *out, double time, uint64_t step) {
    Board__SessionLog session = BOARD__SESSION_LOG__INIT;
    session.status = BOARD__SESSION_LOG__STATUS__START;
    Board__Event event = BOARD__EVENT__INIT;
    event.session_log = &session;
    add_event(out, time, step, &event);
}

void event_add_scalars(Buffer *out, double time, uint64_t step, const char *group,
                       const Metrics *metrics) {
    char tags[METRICS_MAX][TAG_SIZE];
    Board__Value values[METRICS_MAX], *list[METRICS_MAX];
    Board__Summary summary = BOARD__SUMMARY__INIT;
    summary.value = list;
    for (int i = 0; i < metrics->count; i++) {
        const Metric *metric = &metrics->items[i];
        if (!isfinite(metric->value) || text_equal(metric->name, "steps")) continue;
        CHECK(text_format(tags[i], TAG_SIZE, "%s/%s", group, metric->name));
        board__value__init(&values[i]);
        values[i].tag = tags[i];
        values[i].simple_value = (float)metric->value;
        list[summary.n_value++] = &values[i];
    }
    Board__Event event = BOARD__EVENT__INIT;
    event.summary = &summary;
    add_event(out, time, step, &event);
}

bool event_read_step(uint64_t *step, FILE *file) {
    uint64_t bytes;
    uint8_t packed[EVENT_MAX_BYTES];
    if (!read_checked(&bytes, sizeof bytes, file) || bytes > sizeof packed ||
        !read_checked(packed, bytes, file))
        return false;
    Board__Event *event = board__event__unpack(NULL, bytes, packed);
    if (!event) return false;
    *step = event->step;
    board__event__free_unpacked(event, NULL);
    return true;
}
