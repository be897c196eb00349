#include "tests/support/archives.h"

#include <string.h>
#include <zlib.h>

#include "common/base/error.h"

static void add_deflated(Buffer *out, const void *data, size_t bytes, int window) {
    z_stream zlib = {.next_in = (Bytef *)data, .avail_in = (uInt)bytes};
    CHECK(deflateInit2(&zlib, 1, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY) == Z_OK);
    zlib.avail_out = (uInt)deflateBound(&zlib, bytes);
    zlib.next_out = buffer_extend(out, zlib.avail_out);
    CHECK(deflate(&zlib, Z_FINISH) == Z_STREAM_END);
    out->size -= zlib.avail_out;
    deflateEnd(&zlib);
}

void gzip_add(Buffer *out, const void *data, size_t bytes) {
    add_deflated(out, data, bytes, 16 + MAX_WBITS);
}

static void add_number(Buffer *out, uint64_t value, size_t bytes) {
    buffer_add(out, &value, bytes);
}

// What the local header and the directory's entry have in common.
static void add_shared(Buffer *out, const ZipMember *member, const uint32_t sizes[3]) {
    add_number(out, 20, 2);
    add_number(out, member->streamed ? 8 : 0, 2);
    add_number(out, member->deflated ? Z_DEFLATED : 0, 6); // and no date
    buffer_add(out, sizes, 3 * sizeof *sizes);
    add_number(out, strlen(member->name), 4); // and no extras
}

static void add_member(Buffer *out, Buffer *directory, const ZipMember *member) {
    Buffer data = {0};
    uint32_t bytes = (uint32_t)strlen(member->text);
    if (member->deflated)
        add_deflated(&data, member->text, bytes, -MAX_WBITS);
    else
        buffer_add(&data, member->text, bytes);
    const uint32_t unknown[3] = {0};
    const uint32_t sizes[3] = {(uint32_t)crc32(0, (const Bytef *)member->text, bytes),
                               (uint32_t)data.size, member->announced ? member->announced : bytes};
    buffer_add(directory, "PK\1\2\24\3", 6);
    add_shared(directory, member, sizes);
    add_number(directory, 0, 6);
    add_number(directory, 0, 4);
    add_number(directory, out->size, 4);
    buffer_print(directory, "%s", member->name);

    buffer_add(out, "PK\3\4", 4);
    add_shared(out, member, member->streamed ? unknown : sizes);
    buffer_print(out, "%s", member->name);
    buffer_add(out, data.data, data.size);
    if (member->streamed) {
        buffer_add(out, "PK\7\10", 4);
        buffer_add(out, sizes, sizeof sizes);
    }
    buffer_free(&data);
}

void zip_add(Buffer *out, const ZipMember *members, int count) {
    Buffer directory = {0};
    for (int i = 0; i < count; i++) add_member(out, &directory, &members[i]);
    size_t start = out->size;
    buffer_add(out, directory.data, directory.size);
    buffer_add(out, "PK\5\6\0\0\0\0", 8);
    add_number(out, (uint64_t)count * 0x10001, 4); // on this disk, and in all
    add_number(out, directory.size, 4);
    add_number(out, start, 6); // and no comment
    buffer_free(&directory);
}
