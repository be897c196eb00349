// Packs made-up files as gzip and zip do. The functions append to `out`.
#pragma once

#include "common/base/buffer.h"

void gzip_add(Buffer *out, const void *data, size_t bytes);

typedef struct {
    const char *name, *text;
    bool deflated;
    bool streamed;      // its sizes follow it, in a data descriptor
    uint32_t announced; // a false size, if not 0
} ZipMember;

void zip_add(Buffer *out, const ZipMember *members, int count);
