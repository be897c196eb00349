// Bytes that several owners and threads share. They do not change once they have been shared.
#pragma once

#include <stdatomic.h>

#include "common/base/portable.h"

typedef struct Blob {
    uint8_t *data; // aligned to 16 bytes, unless this is a slice
    size_t size;
    _Alignas(16) atomic_uint_least64_t hash; // 0 until it is asked for
    atomic_int owners;
    struct Blob *whole; // of a slice
} Blob;

Blob *blob_try_new(size_t size); // unset bytes, or NULL if there is no room
Blob *blob_copy(const void *data, size_t size);
Blob *blob_slice(Blob *whole, const void *start, size_t size); // keeps the whole alive

// These take NULL as the empty blob.
Blob *blob_share(Blob *blob);
void blob_release(Blob **blob);              // and clears your pointer
void blob_replace(Blob **place, Blob *blob); // shares the new one, releases the old
size_t blob_size(const Blob *blob);
const void *blob_data(const Blob *blob);
uint64_t blob_hash(const Blob *blob); // computed once, so the bytes must be final
