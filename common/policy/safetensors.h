// The safetensors format, for tensors of 32-bit floats:
//
//     the header's length, in 8 bytes | the header, in JSON | each tensor's numbers, row-major
#pragma once

#include <jansson.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

enum { SAFETENSORS_MAX_RANK = 8, SAFETENSORS_MAX_HEADER = 8 << 20 };

typedef struct {
    const char *name;
    int rank, shape[SAFETENSORS_MAX_RANK];
    const void *data; // need not be aligned
    size_t bytes;
} StoredTensor;

// Appends a whole file to `out`. `metadata` is an object of strings.
bool safetensors_write(Buffer *out, const StoredTensor *tensors, int count, json_t *metadata,
                       Error *err);

// The tensors borrow from the bytes that they were parsed from.
typedef struct {
    json_t *header;
    StoredTensor *tensors;
    int count;
} Safetensors;

// A fault in the file's structure is bad input. The format has no checksum, so a fault in its
// numbers goes unseen. Free what this fills.
bool safetensors_parse(Safetensors *file, const void *data, size_t bytes, Error *err);
void safetensors_free(Safetensors *file);

// Each is NULL if there is none.
const StoredTensor *safetensors_find(const Safetensors *file, const char *name);
const char *safetensors_metadata(const Safetensors *file, const char *key);
