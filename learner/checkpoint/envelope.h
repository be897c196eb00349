// The envelope around every file of a checkpoint: 8 bytes that name its kind, the format's version,
// the contents, and an XXH3 hash of all that.
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

enum { CHECKPOINT_FORMAT = 2, ENVELOPE_BYTES = 24 };

void envelope_begin(Buffer *out, const char kind[8]); // empties the buffer first
uint64_t envelope_end(Buffer *out);                   // returns the hash

typedef enum {
    ENVELOPE_INTACT,
    ENVELOPE_DAMAGED,
    ENVELOPE_NEWER,
    ENVELOPE_UNREADABLE
} EnvelopeState;

typedef struct {
    EnvelopeState state;
    uint64_t format, hash; // formats run from 1 to CHECKPOINT_FORMAT
    Reader contents;
} Envelope;

// Unless it is intact, `err` says what is wrong, as bad input.
Envelope envelope_open(const void *data, size_t bytes, const char kind[8], Error *err);
