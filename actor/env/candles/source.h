// The tables inside the user's files, as streams of bytes. Nothing is unpacked whole.
#pragma once

#include <zlib.h>

#include "actor/env/candles/candles.h"

typedef enum { PACKED_NOT, PACKED_GZIP, PACKED_DEFLATE } Packing;

// A file, or a member of a zip. Borrows the file's bytes.
typedef struct {
    CandleSource report;
    const uint8_t *data;
    size_t bytes;
    Packing packing;
    bool zipped;        // then the next two are known
    uint32_t crc;       // of the unpacked bytes
    uint64_t announced; // their number; a gzip trailer gives only a lower bound
} Source;

// Starts as {0}.
typedef struct {
    Source *items;
    size_t count;
    uint64_t announced;
} Sources;

// Adds the file or its members, with those that cannot be data marked as skipped. `alone` says that
// the user named just this file.
bool sources_add(Sources *sources, const RondoFile *file, bool alone, Error *err);

typedef struct {
    const Source *source;
    z_stream zlib;
    uint64_t given, limit;
    uint32_t crc;
    bool ended;
} Stream;

// Close it, also after a failure. It fails once it has given more than `limit` bytes.
bool stream_open(Stream *stream, const Source *source, uint64_t limit, Error *err);
void stream_close(Stream *stream);
// Gives fewer than *bytes only at the end.
bool stream_read(Stream *stream, void *out, size_t *bytes, Error *err);

// Copies foreign text, with '?' for control characters and for bytes that are not UTF-8.
void copy_printable(char *out, size_t size, const char *text, size_t length);
