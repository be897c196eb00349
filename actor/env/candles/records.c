#include "actor/env/candles/records.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/encoding.h"
#include "common/base/memory.h"

enum { CHUNK = 1 << 16, WINDOW = RECORD_MAX_BYTES + 2 * CHUNK + 16, LONGEST_QUOTE = 1024 };

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

static const char *name_of(const Records *records) { return records->stream.source->report.name; }

static bool widen(Records *records, Error *err) {
    char *from = records->wide;
    size_t room = 2 * (size_t)CHUNK;
    if (iconv(records->converter, &from, &records->wide_bytes, &records->end, &room) ==
            (size_t)-1 &&
        errno != EINVAL)
        return bad_input(err, "%s is not valid UTF-16; save it as UTF-8", name_of(records));
    memmove(records->wide, from, records->wide_bytes);
    return true;
}

// Brings a whole record into the window, unless it is too long.
static bool fill(Records *records, Error *err) {
    while (!records->drained && records->end - records->next <= RECORD_MAX_BYTES) {
        size_t kept = (size_t)(records->end - records->next), bytes = CHUNK - records->wide_bytes;
        records->next = memmove(records->window, records->next, kept);
        records->end = records->next + kept;
        char *out = records->converter ? records->wide + records->wide_bytes : records->end;
        if (!stream_read(&records->stream, out, &bytes, err)) return false;
        records->drained = records->stream.ended;
        if (records->converter) {
            records->wide_bytes += bytes;
            if (!widen(records, err)) return false;
        } else {
            records->end += bytes;
        }
    }
    *records->end = '\0';
    return true;
}

static const char *known_binary(const char *start, size_t bytes) {
    static const struct {
        size_t offset;
        const char *magic, *advice;
    } kinds[] = {
        {0, "\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
        {0, "PK\3\4", "an archive inside an archive; unpack the outer one"},
        {0, "\x1f\x8b", "an archive inside an archive; unpack the outer one"},
        {257, "ustar", "a tar archive; unpack it first"},
        {0, "7z\xbc\xaf", "a 7z archive; unpack it first"},
        {0, "Rar!\x1a", "a RAR archive; unpack it first"},
        {0, "\xfd\x37zXZ", "packed with xz; unpack it first"},
        {4, "1AY&SY", "packed with bzip2; unpack it first"},
        {0, "\x28\xb5\x2f\xfd", "packed with zstd; unpack it first"},
        {0, "PAR1\x15", "a Parquet file; export it as CSV"},
        {0, "%PDF-", "a PDF document, and candles come as CSV or JSON"},
        {0, "\x89PNG", "a picture, and candles come as CSV or JSON"},
    };
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        size_t length = strlen(kinds[i].magic);
        if (bytes >= kinds[i].offset + length &&
            memcmp(start + kinds[i].offset, kinds[i].magic, length) == 0)
            return kinds[i].advice;
    }
    return NULL;
}

static bool start_decoding(Records *records, Error *err) {
    size_t bytes = CHUNK;
    if (!stream_read(&records->stream, records->window, &bytes, err)) return false;
    records->drained = records->stream.ended;
    const char *advice = known_binary(records->window, bytes);
    if (advice) return bad_input(err, "%s is %s", name_of(records), advice);
    const char *encoding = encoding_of_wide_text(records->window, bytes);
    if (!encoding) {
        records->end += bytes;
        return true;
    }
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) return failure(err, "cannot convert from %s", encoding);
    records->converter = converter;
    records->wide = memcpy(memory_resize(NULL, CHUNK), records->window, bytes);
    records->wide_bytes = bytes;
    return widen(records, err);
}

static bool looks_like_text(const Records *records) {
    size_t controls = 0, bytes = MIN((size_t)(records->end - records->next), 4096U);
    for (size_t i = 0; i < bytes; i++) {
        uint8_t c = (uint8_t)records->next[i];
        controls += c < ' ' && (c < '\t' || c > '\r');
    }
    return controls <= 2 + bytes / 32;
}

static char *skip_space(char *text) { return text + strspn(text, " \t\r\n"); }

bool records_open(Records *records, const Source *source, uint64_t limit, Error *err) {
    *records = (Records){.window = memory_resize(NULL, WINDOW)};
    records->next = records->end = records->window;
    if (!stream_open(&records->stream, source, limit, err) || !start_decoding(records, err) ||
        !fill(records, err))
        return false;
    if (!looks_like_text(records))
        return bad_input(err, "%s is not text; candles come as CSV or JSON, plain, gzip or zip",
                         name_of(records));
    if (text_starts_with(records->next, BYTE_ORDER_MARK)) records->next += 3;
    char *first = skip_space(records->next), *second = skip_space(first + (*first != '\0'));
    if (*first == '{' || (*first == '[' && *second == '{'))
        return bad_input(err, "%s holds JSON objects, and candles in JSON are an array of arrays",
                         name_of(records));
    records->json = *first == '[' && (*second == '[' || *second == ']' || is_digit(*second));
    return true;
}

void records_close(Records *records) {
    stream_close(&records->stream);
    if (records->converter) iconv_close(records->converter);
    free(records->wide);
    free(records->window);
}

// The first of `stops`, or the end of the window.
static char *find(const Records *records, char *from, const char *stops) {
    from += strcspn(from, stops);
    while (from < records->end && !*from) from += 1 + strcspn(from + 1, stops);
    return from;
}

static bool borders_field(char c) { return strchr(",;\t|\r\n", c) != NULL; }

// A quoted field may hold line ends. A stray quote must not swallow the rows after it.
static char *line_end(Records *records) {
    char *at = find(records, records->next, "\r\n\"");
    for (; *at == '"'; at = find(records, at + 1, "\r\n\"")) {
        if (at > records->next && !borders_field(at[-1])) continue;
        char *close = memchr(at + 1, '"', MIN((size_t)(records->end - at - 1), LONGEST_QUOTE));
        if (!close || !borders_field(close[1])) continue;
        for (; at < close; at++) records->lines_read += *at == '\n';
    }
    return at;
}

// East Asian keyboards type U+FF01 to U+FF5E for ASCII. Returns the text's new end.
static char *narrow_full_width(char *start, char *stop) {
    char *to = memchr(start, 0xef, (size_t)(stop - start));
    if (!to) return stop;
    for (const uint8_t *from = (uint8_t *)to; from < (uint8_t *)stop;) {
        bool wide = (uint8_t *)stop - from >= 3 && from[0] == 0xef && (from[1] & 0xfe) == 0xbc;
        int ascii = wide ? ' ' + ((from[1] & 1) << 6 | (from[2] & 0x3f)) : 0;
        wide = ascii > ' ' && ascii <= '~';
        *to++ = (char)(wide ? ascii : *from);
        from += wide ? 3 : 1;
    }
    return to;
}

static void take_line(Records *records, Slice *record) {
    char *start = records->next, *stop = line_end(records);
    records->next = stop + (stop < records->end) + (stop[0] == '\r' && stop[1] == '\n');
    if (*start == *BYTE_ORDER_MARK && text_starts_with(start, BYTE_ORDER_MARK)) start += 3;
    if (stop > start && stop[-1] == '\x1a') stop--; // how DOS ended a file
    stop = narrow_full_width(start, stop);
    *record = (Slice){start, (size_t)(stop - start)};
}

static void take_array(Records *records, Slice *record) {
    char *start = records->next + strspn(records->next, " \t\r\n,[]");
    char *stop = find(records, start, "[]");
    records->next = stop;
    records->json_closed = start == stop || *stop == ']';
    *record = (Slice){start, (size_t)(stop - start)};
}

bool records_next(Records *records, Slice *record, Error *err) {
    *record = (Slice){0};
    if (!fill(records, err)) return false;
    if (records->next == records->end) return true;
    records->line = ++records->lines_read;
    if (records->json)
        take_array(records, record);
    else
        take_line(records, record);
    if (record->length > RECORD_MAX_BYTES - 8)
        return bad_input(err, "%s:%u: the row is longer than the limit of %s", name_of(records),
                         records->line, label_bytes(RECORD_MAX_BYTES).text);
    if (records->json && !records->json_closed)
        return bad_input(err, "%s: the JSON is damaged or cut short in row %u", name_of(records),
                         records->line);
    return records->line <= 2 * CANDLES_MAX_ROWS ||
           bad_input(err, "%s is past the limit of %d rows", name_of(records), CANDLES_MAX_ROWS);
}

// Fields ------------------------------------------------------------------------------------------

static bool is_padding(char c) { return (uint8_t)c <= ' ' ? c != '\0' : c == '"' || c == '\''; }

// Spreadsheets leave no-break and zero-width spaces.
static size_t wide_padding(const char *text, size_t length) {
    if (length == 2) return memcmp(text, "\xc2\xa0", 2) == 0 ? 2 : 0;
    return memcmp(text, "\xe2\x80\x8b", 3) == 0 || memcmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
}

static Slice trimmed(const char *start, const char *stop) {
    if (start < stop && is_digit(*start) && is_digit(stop[-1]))
        return (Slice){start, (size_t)(stop - start)};
    for (ptrdiff_t before = -1; before != stop - start;) {
        before = stop - start;
        while (start < stop && (is_padding(*start) || *start == '=')) start++;
        while (start < stop && is_padding(stop[-1])) stop--;
        for (size_t n = 2; n <= 3; n++) {
            if ((size_t)(stop - start) >= n) start += wide_padding(start, n);
            if ((size_t)(stop - start) >= n) stop -= wide_padding(stop - n, n);
        }
    }
    return (Slice){start, (size_t)(stop - start)};
}

// Where to look for the separator: past the closing quote, if the field has one.
static const char *past_quotes(const char *at, const char *end) {
    if (at == end || *at != '"') return at;
    for (const char *c = at + 1; c < end; c++)
        if (*c == '"' && (++c == end || *c != '"')) return c;
    return at;
}

void fields_split(Fields *fields, Slice record, char separator) {
    const char *at = record.text, *end = at + record.length;
    fields->count = fields->filled = 0;
    while (fields->count < RECORD_MAX_FIELDS) {
        while (at < end && *at == ' ') at++;
        const char *from = past_quotes(at, end);
        const char *stop = memchr(from, separator, (size_t)(end - from));
        Slice field = trimmed(at, stop ? stop : end);
        fields->items[fields->count++] = field;
        if (field.length > 0) fields->filled = fields->count;
        if (!stop) break;
        at = stop + 1;
    }
}

bool slice_is(Slice slice, const char *word) {
    return slice.length == strlen(word) && strncasecmp(slice.text, word, slice.length) == 0;
}

Label slice_label(Slice slice) {
    Label label;
    copy_printable(label.text, sizeof label.text, slice.text, slice.length);
    return label;
}
