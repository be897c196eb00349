#include "common/base/blob.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "common/base/memory.h"

_Static_assert(sizeof(Blob) % 16 == 0, "the bytes follow the struct, and must be aligned");

static Blob *set_up(Blob *blob, size_t size) {
    blob->data = (uint8_t *)(blob + 1);
    blob->size = size;
    blob->whole = NULL;
    atomic_init(&blob->hash, 0);
    atomic_init(&blob->owners, 1);
    return blob;
}

Blob *blob_try_new(size_t size) {
    Blob *blob = size < SIZE_MAX / 2 ? malloc(sizeof(Blob) + size) : NULL;
    return blob ? set_up(blob, size) : NULL;
}

Blob *blob_copy(const void *data, size_t size) {
    Blob *blob = set_up(memory_resize(NULL, sizeof(Blob) + size), size);
    if (size > 0) memcpy(blob->data, data, size);
    return blob;
}

Blob *blob_slice(Blob *whole, const void *start, size_t size) {
    Blob *slice = set_up(NEW(Blob), size);
    slice->data = (uint8_t *)start;
    slice->whole = blob_share(whole);
    return slice;
}

Blob *blob_share(Blob *blob) {
    if (blob) atomic_fetch_add(&blob->owners, 1);
    return blob;
}

void blob_release(Blob **blob) {
    Blob *next = *blob;
    *blob = NULL;
    while (next && atomic_fetch_sub(&next->owners, 1) == 1) {
        Blob *whole = next->whole;
        free(next);
        next = whole;
    }
}

void blob_replace(Blob **place, Blob *blob) {
    Blob *old = *place;
    *place = blob_share(blob);
    blob_release(&old);
}

size_t blob_size(const Blob *blob) { return blob ? blob->size : 0; }
const void *blob_data(const Blob *blob) { return blob ? (const void *)blob->data : ""; }

uint64_t blob_hash(const Blob *blob) {
    uint64_t hash = blob ? atomic_load(&blob->hash) : 0;
    if (hash == 0) hash = XXH3_64bits(blob_data(blob), blob_size(blob));
    if (blob) atomic_store(&((Blob *)blob)->hash, hash);
    return hash;
}
