// Every file of a checkpoint is sealed: 8 bytes that name its kind, the format's version, the
// contents, and an XXH3 hash of all that.
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

enum { CHECKPOINT_FORMAT = 1, SEAL_BYTES = 24 };

void seal_begin(Buffer *out, const char kind[8]); // empties the buffer first
uint64_t seal_end(Buffer *out);                   // returns the hash

typedef enum { SEAL_INTACT, SEAL_BROKEN, SEAL_NEWER } SealState;

typedef struct {
    SealState state;
    uint64_t hash;
    Reader contents;
} Seal;

// Unless it is intact, `err` says what is wrong, as bad input.
Seal seal_open(const void *data, size_t bytes, const char kind[8], Error *err);
