#include "learner/report/event_record.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "common/base/text.h"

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

// The schema --------------------------------------------------------------------------------------

// The fields that we use of TensorBoard's event.proto and summary.proto. In the encoding, each
// starts with one byte: its number, and how its value is laid out.
enum { VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5 };
enum {
    EVENT_TIME = 1 << 3 | FIXED64,
    EVENT_STEP = 2 << 3 | VARINT,
    EVENT_VERSION = 3 << 3 | SIZED,
    EVENT_SUMMARY = 5 << 3 | SIZED,
    EVENT_SESSION = 7 << 3 | SIZED,
    SESSION_STATUS = 1 << 3 | VARINT,
    SUMMARY_VALUE = 1 << 3 | SIZED,
    VALUE_TAG = 1 << 3 | SIZED,
    VALUE_SCALAR = 2 << 3 | FIXED32,
};
enum { STATUS_START = 1 };

enum {
    TAG_SIZE = 16 + FIGURE_NAME_SIZE,
    EVENT_MAX_BYTES = 32 + FIGURES_MAX * (TAG_SIZE + 16),
    STEP_OFFSET = 2 + sizeof(double), // every event starts with its time and its step
};

// Seven bits to a byte, the lowest first. The top bit says that more follow.
static void add_varint(Buffer *out, uint64_t number) {
    for (; number >= 128; number >>= 7) buffer_add(out, &(uint8_t){(uint8_t)(number | 128)}, 1);
    buffer_add(out, &(uint8_t){(uint8_t)number}, 1);
}

static void add_field(Buffer *out, int field, const void *value, size_t bytes) {
    add_varint(out, (uint64_t)field);
    if ((field & 7) == SIZED) add_varint(out, bytes);
    if (bytes > 0) buffer_add(out, value, bytes);
}

// Records -----------------------------------------------------------------------------------------

void event_add_record(Buffer *out, const void *event, size_t bytes) {
    add_checked(out, &(uint64_t){bytes}, sizeof(uint64_t));
    add_checked(out, event, bytes);
}

static void add_event(Buffer *out, double time, uint64_t step, int field, const void *value,
                      size_t bytes) {
    Buffer event = {0};
    add_field(&event, EVENT_TIME, &time, sizeof time);
    add_varint(&event, EVENT_STEP);
    add_varint(&event, step);
    add_field(&event, field, value, bytes);
    CHECK(event.size <= EVENT_MAX_BYTES);
    event_add_record(out, event.data, event.size);
    buffer_free(&event);
}

void event_add_version(Buffer *out, double time) {
    static const char version[] = "brain.Event:2";
    add_event(out, time, 0, EVENT_VERSION, version, strlen(version));
}

void event_add_restart(Buffer *out, double time, uint64_t step) {
    static const uint8_t session[] = {SESSION_STATUS, STATUS_START};
    add_event(out, time, step, EVENT_SESSION, session, sizeof session);
}

void event_add_scalars(Buffer *out, double time, uint64_t step, const char *group,
                       const Figures *figures) {
    Buffer summary = {0}, value = {0};
    for (const Figure *f = figures->items; f < figures->items + figures->count; f++) {
        if (!isfinite(f->value) || text_equal(f->name, "steps")) continue;
        char tag[TAG_SIZE];
        CHECK(text_format(tag, sizeof tag, "%s/%s", group, f->name));
        value.size = 0;
        add_field(&value, VALUE_TAG, tag, strlen(tag));
        add_field(&value, VALUE_SCALAR, &(float){(float)f->value}, sizeof(float));
        add_field(&summary, SUMMARY_VALUE, value.data, value.size);
    }
    add_event(out, time, step, EVENT_SUMMARY, summary.data, summary.size);
    buffer_free(&value);
    buffer_free(&summary);
}

bool event_read_step(uint64_t *step, FILE *file) {
    uint64_t bytes;
    uint8_t event[EVENT_MAX_BYTES];
    if (!read_checked(&bytes, sizeof bytes, file) || bytes <= STEP_OFFSET || bytes > sizeof event ||
        !read_checked(event, bytes, file) || event[STEP_OFFSET - 1] != EVENT_STEP)
        return false;
    *step = 0;
    for (size_t at = STEP_OFFSET, shift = 0; at < bytes && shift < 64; at++, shift += 7) {
        *step |= (uint64_t)(event[at] & 127) << shift;
        if (event[at] < 128) return true;
    }
    return false;
}
