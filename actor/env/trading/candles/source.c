#include "actor/env/trading/candles/source.h"

#include <stdlib.h>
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

static bool add_source(DataSources *sources, DataSource source, const char *name, Error *err) {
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

static bool add_member(DataSources *sources, zip_t *zip, const zip_stat_t *entry,
                       const char *zip_name, Error *err) {
    char name[256];
    copy_printable(name, sizeof name, entry->name, strlen(entry->name));
    if (text_ends_with(name, "/")) return true;
    if (text_equal(name, "[Content_Types].xml") || text_starts_with(name, "xl/") ||
        text_equal(name, "mimetype"))
        return bad_input(err, "%s is a workbook of Excel or the like; save the sheet as CSV",
                         zip_name);
    DataSource member = {.report.skipped = reason_to_skip(name),
                         .packing = PACKED_ZIP,
                         .zip = zip,
                         .index = entry->index,
                         .announced = entry->size};
    bool encrypted = entry->encryption_method != ZIP_EM_NONE;
    bool known = entry->comp_method == ZIP_CM_STORE || entry->comp_method == ZIP_CM_DEFLATE;
    if (!member.report.skipped && (encrypted || !known))
        return bad_input(err, "%s/%s is %s; unpack it first", zip_name, name,
                         encrypted ? "encrypted" : "packed by a method other than deflate");
    return add_source(sources, member, path_join(zip_name, name).text, err);
}

static bool add_zip(DataSources *sources, const RondoFile *file, const char *name, Error *err) {
    zip_source_t *bytes = zip_source_buffer_create(file->data, file->bytes, 0, NULL);
    zip_t *zip = bytes ? zip_open_from_source(bytes, ZIP_RDONLY, NULL) : NULL;
    if (!zip) {
        zip_source_free(bytes);
        return bad_input(err, "%s is a zip that is damaged or cut short", name);
    }
    sources->zips = memory_resize(sources->zips, (sources->zip_count + 1) * sizeof(zip_t *));
    sources->zips[sources->zip_count++] = zip;
    uint64_t unclaimed = file->bytes; // members that overlap would multiply the work
    for (zip_int64_t i = 0; i < zip_get_num_entries(zip, 0); i++) {
        zip_stat_t entry;
        if (zip_stat_index(zip, (zip_uint64_t)i, 0, &entry) != 0 || entry.comp_size > unclaimed)
            return bad_input(err, "%s is a zip that is damaged", name);
        unclaimed -= entry.comp_size;
        if (!add_member(sources, zip, &entry, name, err)) return false;
    }
    return true;
}

static bool starts_with(const RondoFile *file, const char *magic) {
    return file->bytes >= strlen(magic) && memcmp(file->data, magic, strlen(magic)) == 0;
}

bool sources_add(DataSources *sources, const RondoFile *file, bool alone, Error *err) {
    enum { MOST_DEFLATE_RATIO = 1032 };
    DataSource source = {.data = file->data, .bytes = file->bytes, .announced = file->bytes};
    char name[sizeof source.report.name] = "";
    copy_printable(name, sizeof name, file->name, strlen(file->name));
    source.report.skipped = alone ? NULL : reason_to_skip(name);
    if (!source.report.skipped && (starts_with(file, "PK\3\4") || starts_with(file, "PK\5\6")))
        return add_zip(sources, file, name, err);
    if (starts_with(file, "\x1f\x8b")) {
        uint32_t size = 0; // the trailer's last field
        if (file->bytes >= sizeof size)
            memcpy(&size, source.data + file->bytes - sizeof size, sizeof size);
        source.packing = PACKED_GZIP;
        source.announced = size / MOST_DEFLATE_RATIO <= file->bytes ? size : 0;
    }
    return add_source(sources, source, name, err);
}

void sources_free(DataSources *sources) {
    for (size_t i = 0; i < sources->zip_count; i++) zip_discard(sources->zips[i]);
    free(sources->zips);
    free(sources->items);
}

// Streams -----------------------------------------------------------------------------------------

static bool damaged(const DataSource *source, Error *err) {
    return bad_input(err, "%s is damaged or cut short", source->report.name);
}

bool stream_open(Stream *stream, const DataSource *source, uint64_t limit, Error *err) {
    *stream = (Stream){.source = source, .limit = limit};
    if (source->packing == PACKED_ZIP) {
        stream->member = zip_fopen_index(source->zip, source->index, 0);
        return stream->member || damaged(source, err);
    }
    if (source->bytes > CANDLES_MAX_BYTES) return too_large(source->report.name, err);
    if (source->packing == PACKED_NOT) return true;
    stream->zlib = (z_stream){.next_in = (Bytef *)source->data, .avail_in = (uInt)source->bytes};
    return inflateInit2(&stream->zlib, 16 + MAX_WBITS) == Z_OK || failure(err, "zlib cannot start");
}

void stream_close(Stream *stream) {
    if (stream->zlib.state) inflateEnd(&stream->zlib);
    if (stream->member) (void)zip_fclose(stream->member); // reading reports each error
}

static bool read_plain(Stream *stream, void *out, size_t *bytes) {
    *bytes = MIN(*bytes, stream->source->bytes - stream->given);
    if (*bytes > 0) memcpy(out, stream->source->data + stream->given, *bytes);
    stream->ended = stream->given + *bytes == stream->source->bytes;
    return true;
}

static bool read_gzip(Stream *stream, void *out, size_t *bytes) {
    z_stream *zlib = &stream->zlib;
    zlib->next_out = out;
    zlib->avail_out = (uInt)*bytes;
    while (zlib->avail_out > 0 && !stream->ended) {
        int result = inflate(zlib, Z_NO_FLUSH);
        if (result == Z_OK) continue;
        if (result != Z_STREAM_END) return false;
        // Gzip files may be joined end to end, and padded with zeros.
        stream->ended = zlib->avail_in == 0 || zlib->next_in[0] == 0;
        if (!stream->ended && inflateReset(zlib) != Z_OK) return false;
    }
    *bytes -= zlib->avail_out;
    return true;
}

// libzip checks the size and the CRC in the read that returns 0.
static bool read_zip(Stream *stream, void *out, size_t *bytes) {
    size_t done = 0;
    while (done < *bytes && !stream->ended) {
        zip_int64_t count = zip_fread(stream->member, (char *)out + done, *bytes - done);
        if (count < 0) return false;
        stream->ended = count == 0;
        done += (size_t)count;
    }
    *bytes = done;
    return stream->given + done <= stream->source->announced;
}

bool stream_read(Stream *stream, void *out, size_t *bytes, Error *err) {
    const DataSource *source = stream->source;
    bool intact = source->packing == PACKED_ZIP    ? read_zip(stream, out, bytes)
                  : source->packing == PACKED_GZIP ? read_gzip(stream, out, bytes)
                                                   : read_plain(stream, out, bytes);
    if (!intact) return damaged(source, err);
    stream->given += *bytes;
    return stream->given <= stream->limit || too_large(source->report.name, err);
}
