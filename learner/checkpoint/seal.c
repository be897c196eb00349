#include "learner/checkpoint/seal.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

void seal_begin(Buffer *out, const char kind[8]) {
    out->size = 0;
    buffer_add(out, kind, 8);
    buffer_add_u64(out, CHECKPOINT_FORMAT);
}

uint64_t seal_end(Buffer *out) {
    uint64_t hash = XXH3_64bits(out->data, out->size);
    buffer_add_u64(out, hash);
    return hash;
}

// The hash comes before the version, so that a flipped bit is never taken for a newer format.
Seal seal_open(const void *data, size_t bytes, const char kind[8], Error *err) {
    Seal seal = {.state = SEAL_BROKEN};
    size_t hashed = bytes - sizeof seal.hash;
    if (bytes >= SEAL_BYTES) memcpy(&seal.hash, (const char *)data + hashed, sizeof seal.hash);
    if (bytes < SEAL_BYTES || seal.hash != XXH3_64bits(data, hashed) ||
        memcmp(data, kind, 8) != 0) {
        error_set(err, EXIT_BAD_INPUT, "it is cut short or damaged (its checksum is wrong)");
        return seal;
    }
    seal.contents = reader_of((const char *)data + 8, hashed - 8);
    uint64_t format = reader_u64(&seal.contents);
    seal.state = format == CHECKPOINT_FORMAT ? SEAL_INTACT : SEAL_NEWER;
    if (seal.state == SEAL_NEWER)
        error_set(err, EXIT_BAD_INPUT,
                  "it has format %" PRIu64 ", and this Rondo reads format %d; use a newer one",
                  format, CHECKPOINT_FORMAT);
    return seal;
}
