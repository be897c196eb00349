#include "learner/checkpoint/envelope.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

void envelope_begin(Buffer *out, const char kind[8]) {
    out->size = 0;
    buffer_add(out, kind, 8);
    buffer_add_u64(out, CHECKPOINT_FORMAT);
}

uint64_t envelope_end(Buffer *out) {
    uint64_t hash = XXH3_64bits(out->data, out->size);
    buffer_add_u64(out, hash);
    return hash;
}

// The hash comes before the version, so that a flipped bit is never taken for a newer format.
Envelope envelope_open(const void *data, size_t bytes, const char kind[8], Error *err) {
    Envelope envelope = {.state = ENVELOPE_DAMAGED};
    size_t hashed = bytes - sizeof envelope.hash;
    if (bytes >= ENVELOPE_BYTES)
        memcpy(&envelope.hash, (const char *)data + hashed, sizeof envelope.hash);
    if (bytes < ENVELOPE_BYTES || envelope.hash != XXH3_64bits(data, hashed) ||
        memcmp(data, kind, 8) != 0) {
        error_set(err, EXIT_BAD_INPUT, "it is cut short or damaged (its checksum is wrong)");
        return envelope;
    }
    envelope.contents = reader_of((const char *)data + 8, hashed - 8);
    envelope.format = reader_u64(&envelope.contents);
    if (envelope.format > CHECKPOINT_FORMAT) {
        envelope.state = ENVELOPE_NEWER;
        error_set(err, EXIT_BAD_INPUT,
                  "it has format %" PRIu64 ", and this Rondo reads up to %d; use a newer one",
                  envelope.format, CHECKPOINT_FORMAT);
    } else if (envelope.format == 0) {
        error_set(err, EXIT_BAD_INPUT, "it has format 0, which no Rondo writes");
    } else {
        envelope.state = ENVELOPE_INTACT;
    }
    return envelope;
}
