#include "actor/env/candles/source.h"

#include <string.h>
#include <strings.h>

#include "common/base/files.h"
#include "common/base/memory.h"

// The length of the printable UTF-8 character at `text`, or 0.
static size_t printable_length(const uint8_t *text, size_t left) {
    if (text[0] < 0x80) return text[0] >= ' ' && text[0] != 0x7f;
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc2 || text[0] > 0xf4 || length > left) return 0;
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    bool steers = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || steers || surrogate ? 0 : length;
}

void copy_printable(char *out, size_t size, const char *text, size_t length) {
    size_t at = 0;
    while (at < length) {
        size_t good = printable_length((const uint8_t *)text + at, length - at);
        size_t step = MAX(good, 1);
        if (at + step >= size) break;
        memcpy(out + at, good ? text + at : "?", step);
        at += step;
    }
    out[at] = '\0';
}

// Listing -----------------------------------------------------------------------------------------

static bool too_large(const char *name, Error *err) {
    return bad_input(err, "%s unpacks to more than the limit of %s for all the data", name,
                     label_bytes(CANDLES_MAX_BYTES).text);
}

static const char *reason_to_skip(const char *path) {
    const char *name = path_name(path), *dot = strrchr(name, '.');
    if (name[0] == '.' || strstr(path, "__MACOSX/") || text_starts_with(name, "~$") ||
        !strcasecmp(name, "Thumbs.db") || !strcasecmp(name, "desktop.ini"))
        return "a file of the operating system";
    if (dot &&
        (!strcasecmp(dot, ".checksum") || !strcasecmp(dot, ".sha256") || !strcasecmp(dot, ".md5")))
        return "a checksum";
    if (!strncasecmp(name, "readme", 6) || !strncasecmp(name, "license", 7) ||
        (dot && !strcasecmp(dot, ".md")))
        return "a document";
    return NULL;
}

static bool add_source(Sources *sources, Source source, const char *name, Error *err) {
    copy_printable(source.report.name, sizeof source.report.name, name, strlen(name));
    if (sources->count == CANDLES_MAX_SOURCES)
        return bad_input(err, "%s takes the data past the limit of %d files", source.report.name,
                         CANDLES_MAX_SOURCES);
    if (!source.report.skipped) {
        if (source.announced > CANDLES_MAX_BYTES - sources->announced) {
            (void)too_large(source.report.name, err);
            return source.packing == PACKED_GZIP &&
                   bad_input(err, "%s, or is cut short", err->text);
        }
        sources->announced += source.announced;
    }
    if ((sources->count & (sources->count - 1)) == 0)
        sources->items = memory_resize(sources->items, (2 * sources->count + 1) * sizeof source);
    sources->items[sources->count++] = source;
    return true;
}

static uint64_t take_number(Reader *reader, size_t bytes) {
    uint64_t value = 0;
    reader_copy(reader, &value, bytes);
    return value;
}

static Reader reader_at(const RondoFile *file, uint64_t offset) {
    Reader reader = reader_of(file->data, file->bytes);
    reader_take(&reader, offset);
    return reader;
}

// Zip, as in PKWARE's APPNOTE. Only the central directory is trusted for sizes, since a zip that
// was written as a stream has none in its local headers.
enum {
    ZIP_LOCAL = 0x04034b50,
    ZIP_ENTRY = 0x02014b50,
    ZIP_END = 0x06054b50,
    ZIP64_LOCATOR = 0x07064b50,
    ZIP_END_BYTES = 22,
    ZIP64_LOCATOR_BYTES = 20,
    ZIP_STORED = 0,
    ZIP_DEFLATED = 8,
};

typedef struct {
    uint64_t flags, method, crc, packed, unpacked, offset;
    char name[256];
} ZipEntry;

static bool find_directory(Reader *directory, uint64_t *entries, const RondoFile *file) {
    for (size_t back = ZIP_END_BYTES; back <= MIN(file->bytes, ZIP_END_BYTES + 0xffffU); back++) {
        size_t at = file->bytes - back;
        Reader end = reader_at(file, at), locator = reader_at(file, at - ZIP64_LOCATOR_BYTES);
        if (take_number(&end, 4) != ZIP_END) continue;
        bool wide = take_number(&locator, 4) == ZIP64_LOCATOR;
        if (wide) {
            reader_take(&locator, 4);
            end = reader_at(file, take_number(&locator, 8));
        }
        reader_take(&end, wide ? 32 : 6);
        *entries = take_number(&end, wide ? 8 : 2);
        reader_take(&end, wide ? 8 : 4);
        *directory = reader_at(file, take_number(&end, wide ? 8 : 4));
        return !end.overrun;
    }
    return false;
}

static void read_wide_sizes(ZipEntry *entry, Reader extras) {
    while (extras.left >= 4 && !extras.overrun) {
        uint64_t kind = take_number(&extras, 2), bytes = take_number(&extras, 2);
        const void *data = reader_take(&extras, bytes);
        if (kind != 1 || !data) continue;
        Reader sizes = reader_of(data, bytes);
        uint64_t *fields[] = {&entry->unpacked, &entry->packed, &entry->offset};
        for (int i = 0; i < COUNT_OF(fields); i++)
            if (*fields[i] == UINT32_MAX) *fields[i] = take_number(&sizes, 8);
    }
}

static bool read_entry(ZipEntry *entry, Reader *directory) {
    if (take_number(directory, 4) != ZIP_ENTRY) return false;
    reader_take(directory, 4);
    entry->flags = take_number(directory, 2);
    entry->method = take_number(directory, 2);
    reader_take(directory, 4);
    entry->crc = take_number(directory, 4);
    entry->packed = take_number(directory, 4);
    entry->unpacked = take_number(directory, 4);
    size_t name_bytes = take_number(directory, 2), extra_bytes = take_number(directory, 2);
    size_t comment_bytes = take_number(directory, 2);
    reader_take(directory, 8);
    entry->offset = take_number(directory, 4);
    const char *name = reader_take(directory, name_bytes);
    const void *extras = reader_take(directory, extra_bytes);
    reader_take(directory, comment_bytes);
    if (directory->overrun) return false;
    copy_printable(entry->name, sizeof entry->name, name, name_bytes);
    read_wide_sizes(entry, reader_of(extras, extra_bytes));
    return true;
}

static const uint8_t *member_data(const ZipEntry *entry, const RondoFile *file) {
    Reader local = reader_at(file, entry->offset);
    if (take_number(&local, 4) != ZIP_LOCAL) return NULL;
    reader_take(&local, 22);
    size_t name_bytes = take_number(&local, 2), extra_bytes = take_number(&local, 2);
    reader_take(&local, name_bytes + extra_bytes);
    const uint8_t *data = reader_take(&local, entry->packed);
    return local.overrun ? NULL : data;
}

static bool add_member(Sources *sources, const ZipEntry *entry, const uint8_t *data,
                       const char *zip, Error *err) {
    if (text_ends_with(entry->name, "/")) return true;
    if (text_equal(entry->name, "[Content_Types].xml") || text_starts_with(entry->name, "xl/") ||
        text_equal(entry->name, "mimetype"))
        return bad_input(err, "%s is a workbook of Excel or the like; save the sheet as CSV", zip);
    Source source = {.report.skipped = reason_to_skip(entry->name),
                     .data = data,
                     .bytes = entry->packed,
                     .packing = entry->method == ZIP_STORED ? PACKED_NOT : PACKED_DEFLATE,
                     .zipped = true,
                     .crc = (uint32_t)entry->crc,
                     .announced = entry->unpacked};
    bool known = entry->method == ZIP_STORED || entry->method == ZIP_DEFLATED;
    if (!source.report.skipped && (!known || entry->flags & 1))
        return bad_input(err, "%s/%s is %s; unpack it first", zip, entry->name,
                         entry->flags & 1 ? "encrypted" : "packed by a method other than deflate");
    return add_source(sources, source, path_join(zip, entry->name).text, err);
}

static bool add_zip(Sources *sources, const RondoFile *file, const char *name, Error *err) {
    Reader directory;
    uint64_t entries = 0, packed = 0;
    bool whole = find_directory(&directory, &entries, file);
    for (uint64_t i = 0; whole && i < entries; i++) {
        ZipEntry entry;
        const uint8_t *data = read_entry(&entry, &directory) ? member_data(&entry, file) : NULL;
        packed += data ? entry.packed : 0;
        whole = data && packed <= file->bytes; // members that overlap would multiply the work
        if (whole && !add_member(sources, &entry, data, name, err)) return false;
    }
    return whole || bad_input(err, "%s is a zip that is damaged or cut short", name);
}

static bool starts_with(const RondoFile *file, const char *magic) {
    return file->bytes >= strlen(magic) && memcmp(file->data, magic, strlen(magic)) == 0;
}

bool sources_add(Sources *sources, const RondoFile *file, bool alone, Error *err) {
    enum { MOST_DEFLATE_RATIO = 1032 };
    Source source = {.data = file->data, .bytes = file->bytes, .announced = file->bytes};
    char name[sizeof source.report.name] = "";
    copy_printable(name, sizeof name, file->name, strlen(file->name));
    source.report.skipped = alone ? NULL : reason_to_skip(name);
    if (!source.report.skipped && (starts_with(file, "PK\3\4") || starts_with(file, "PK\5\6")))
        return add_zip(sources, file, name, err);
    if (starts_with(file, "\x1f\x8b")) {
        Reader trailer = reader_at(file, file->bytes - 4);
        uint64_t size = take_number(&trailer, 4);
        source.packing = PACKED_GZIP;
        source.announced = size / MOST_DEFLATE_RATIO <= file->bytes ? size : 0;
    }
    return add_source(sources, source, name, err);
}

// Streams -----------------------------------------------------------------------------------------

bool stream_open(Stream *stream, const Source *source, uint64_t limit, Error *err) {
    *stream = (Stream){.source = source, .limit = limit};
    if (source->bytes > CANDLES_MAX_BYTES) return too_large(source->report.name, err);
    if (source->packing == PACKED_NOT) return true;
    stream->zlib = (z_stream){.next_in = (Bytef *)source->data, .avail_in = (uInt)source->bytes};
    int window = source->packing == PACKED_GZIP ? 16 + MAX_WBITS : -MAX_WBITS;
    return inflateInit2(&stream->zlib, window) == Z_OK || failure(err, "zlib cannot start");
}

void stream_close(Stream *stream) {
    if (stream->zlib.state) inflateEnd(&stream->zlib);
}

static bool inflate_some(Stream *stream, void *out, size_t *bytes) {
    z_stream *zlib = &stream->zlib;
    zlib->next_out = out;
    zlib->avail_out = (uInt)*bytes;
    while (zlib->avail_out > 0 && !stream->ended) {
        int result = inflate(zlib, Z_NO_FLUSH);
        if (result == Z_OK) continue;
        if (result != Z_STREAM_END) return false;
        // Gzip files may be joined end to end, and padded with zeros.
        stream->ended = stream->source->zipped || zlib->avail_in == 0 || zlib->next_in[0] == 0;
        if (!stream->ended && inflateReset(zlib) != Z_OK) return false;
    }
    *bytes -= zlib->avail_out;
    return true;
}

bool stream_read(Stream *stream, void *out, size_t *bytes, Error *err) {
    const Source *source = stream->source;
    bool whole = true;
    if (source->packing == PACKED_NOT) {
        *bytes = MIN(*bytes, source->bytes - stream->given);
        if (*bytes > 0) memcpy(out, source->data + stream->given, *bytes);
        stream->ended = stream->given + *bytes == source->bytes;
    } else {
        whole = inflate_some(stream, out, bytes);
    }
    stream->given += *bytes;
    if (whole && source->zipped) {
        stream->crc = (uint32_t)crc32(stream->crc, out, (uInt)*bytes);
        whole = stream->ended ? stream->given == source->announced && stream->crc == source->crc
                              : stream->given <= source->announced;
    }
    if (!whole) return bad_input(err, "%s is damaged or cut short", source->report.name);
    return stream->given <= stream->limit || too_large(source->report.name, err);
}
