// The tables inside the user's files, as streams of bytes. Nothing is unpacked whole.
#pragma once

#include <zip.h>
#include <zlib.h>

#include "actor/env/trading/candles/candles.h"

typedef enum { PACKED_NOT, PACKED_GZIP, PACKED_ZIP } Packing;

// A file, or a member of a zip. Borrows the file's bytes.
typedef struct {
    CandleSource report;
    const uint8_t *data;
    size_t bytes;
    Packing packing;
    zip_t *zip; // with `index`, in place of `data`
    uint64_t index;
    uint64_t announced; // unpacked bytes; a gzip trailer gives only a lower bound
    bool added_header;  // the first line is not the user's, and does not count
} DataSource;

// Starts as {0}.
typedef struct {
    DataSource *items;
    size_t count;
    uint64_t announced;
    zip_t **zips; // open while their members are read
    size_t zip_count;
} DataSources;

// Adds the file or its members, with those that cannot be data marked as skipped. `alone` says that
// the user named just this file.
bool sources_add(DataSources *sources, const RondoFile *file, bool alone, Error *err);
void sources_free(DataSources *sources);

typedef struct {
    const DataSource *source;
    z_stream zlib;
    zip_file_t *member;
    uint64_t given, limit;
    bool ended;
} Stream;

// Close it, also after a failure. It fails once it has given more than `limit` bytes.
bool stream_open(Stream *stream, const DataSource *source, uint64_t limit, Error *err);
void stream_close(Stream *stream);
// Gives fewer than *bytes only at the end.
bool stream_read(Stream *stream, void *out, size_t *bytes, Error *err);

// Copies foreign text, with '?' for control characters and for bytes that are not UTF-8.
void copy_printable(char *out, size_t size, const char *text, size_t length);
