// The files that env.data and env.map name, packed in one blob. They are read straight into it and
// used where they lie, so a process holds them once.
#pragma once

#include "common/base/blob.h"
#include "common/config/env_paths.h"

enum { DATA_MAX_FILES = 10000, DATA_MAX_BYTES = 1536 << 20 }; // for both settings together

typedef struct {
    int setting;      // an index of data_keys
    const char *name; // without its directory
    const void *data; // aligned to 16 bytes, and followed by a NUL
    size_t bytes;
} DataFile;

// Starts as {0}.
typedef struct {
    Blob *pack; // which the files borrow from
    DataFile *files;
    int count;
} DataFiles;

// The preface, then the files. The paths in `env` must be resolved.
Blob *data_files_pack(const Config *env, const void *preface, size_t preface_bytes, Error *err);
// Checks the pack, which may be a peer's, and shares it. Free the result, also after a failure.
bool data_files_unpack(DataFiles *data, Blob *pack, size_t preface_bytes, Error *err);
// Both at once.
bool data_files_read(DataFiles *data, const Config *env, Error *err);
void data_files_free(DataFiles *data);

// Of the contents of one setting's files, in order, and not of their names. 0 if it has none.
uint64_t data_files_hash(const DataFiles *data, int setting);
