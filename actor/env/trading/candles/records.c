#include "actor/env/trading/candles/records.h"

#include <csv.h>
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/memory.h"

enum { CHUNK = 1 << 18, WINDOW = RECORD_MAX_BYTES + 2 * CHUNK + 16, LONGEST_QUOTE = 1024 };
enum { SAMPLE_BYTES = 4096 }; // that show whether a source is text, and in which encoding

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

static bool is_ascii(const char *start, const char *stop) {
    uint8_t bits = 0;
    for (; start < stop; start++) bits |= (uint8_t)*start;
    return bits < 0x80;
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
        records->ascii = is_ascii(records->next, records->end);
    }
    *records->end = '\0';
    return true;
}

static bool start_decoding(Records *records, Error *err) {
    size_t bytes = CHUNK;
    if (!stream_read(&records->stream, records->window, &bytes, err)) return false;
    records->drained = records->stream.ended;
    const char *encoding = encoding_of_wide_text(records->window, bytes);
    if (!encoding) {
        records->end += bytes;
        return true;
    }
    records->converter = encoding_open(encoding);
    if (!records->converter) return failure(err, "cannot convert from %s", encoding);
    records->wide = memcpy(memory_resize(NULL, CHUNK), records->window, bytes);
    records->wide_bytes = bytes;
    return widen(records, err);
}

static bool looks_like_text(const Records *records) {
    size_t controls = 0, bytes = MIN((size_t)(records->end - records->next), (size_t)SAMPLE_BYTES);
    for (size_t i = 0; i < bytes; i++) {
        uint8_t c = (uint8_t)records->next[i];
        controls += c < ' ' && (c < '\t' || c > '\r') && c != DOS_END_OF_FILE;
    }
    return controls <= MIN(2 + bytes / 32, bytes / 8);
}

static char *skip_space(char *text) { return text + strspn(text, " \t\r\n"); }

bool records_open(Records *records, const DataSource *source, uint64_t limit, Error *err) {
    *records = (Records){.window = memory_resize(NULL, WINDOW)};
    records->next = records->end = records->window;
    if (!stream_open(&records->stream, source, limit, err) || !start_decoding(records, err) ||
        !fill(records, err))
        return false;
    if (!looks_like_text(records))
        return bad_input(err,
                         "%s is not text; candles come as CSV or JSON, plain, gzip or zip. Save a "
                         "sheet of Excel as CSV, and unpack any other archive",
                         name_of(records));
    if (text_starts_with(records->next, BYTE_ORDER_MARK)) records->next += 3;
    char *first = skip_space(records->next), *second = skip_space(first + (*first != '\0'));
    records->json_objects = *first == '{' || (*first == '[' && *second == '{');
    records->lines_read -= source->added_header;
    records->json = *first == '[' && (*second == '[' || *second == ']' || is_digit(*second));
    return true;
}

void records_close(Records *records) {
    stream_close(&records->stream);
    if (records->converter) iconv_close(records->converter);
    recoder_free(&records->recoder);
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
    if (stop > start && stop[-1] == DOS_END_OF_FILE) stop--;
    if (!records->ascii && !is_ascii(start, stop)) {
        if (text_starts_with(start, BYTE_ORDER_MARK)) start += 3;
        size_t length = (size_t)(stop - start);
        size_t sample = MIN((size_t)(records->end - start), length + SAMPLE_BYTES);
        start = (char *)recoder_to_utf8(&records->recoder, start, &length, sample);
        stop = narrow_full_width(start, start + length);
    }
    *record = (Slice){start, (size_t)(stop - start)};
}

static bool may_end_in_string(const char *start, const char *stop) {
    uint8_t odd_quotes = 0, escapes = 0;
    for (; start < stop; start++) {
        odd_quotes ^= *start == '"';
        escapes |= *start == '\\';
    }
    return odd_quotes || escapes;
}

static void take_array(Records *records, Slice *record) {
    char *start = records->next + strspn(records->next, " \t\r\n,[]");
    char *stop = find(records, start, "[]");
    // jansson is ten times slower, so it finds a row's end only if the bracket may be in a string.
    // The row goes on as text: its numbers stay exact, and Python's NaN drops just that row.
    if (start > records->next && start[-1] == '[' && may_end_in_string(start, stop)) {
        json_error_t end;
        json_t *row =
            json_loadb(start - 1, (size_t)(records->end - start + 1), JSON_DISABLE_EOF_CHECK, &end);
        if (row) stop = start + end.position - 2;
        json_decref(row);
    }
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

bool records_next_chunk(Records *records, Slice *chunk, Error *err) {
    if (!fill(records, err)) return false;
    *chunk = (Slice){records->next, (size_t)(records->end - records->next)};
    records->next = records->end;
    return true;
}

// Fields ------------------------------------------------------------------------------------------

static bool is_padding(char c) { return (uint8_t)c <= ' ' ? c != '\0' : c == '"' || c == '\''; }

// Spreadsheets leave no-break and zero-width spaces.
static size_t wide_padding(const char *text, size_t length) {
    if (length == 2) return memcmp(text, "\xc2\xa0", 2) == 0 ? 2 : 0;
    return memcmp(text, "\xe2\x80\x8b", 3) == 0 || memcmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
}

static Slice trimmed(const char *start, const char *stop) {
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

static inline void add_field(Fields *fields, const char *start, const char *stop) {
    if (fields->count == RECORD_MAX_FIELDS) return;
    bool bare = start < stop && is_digit(*start) && is_digit(stop[-1]);
    Slice field = bare ? (Slice){start, (size_t)(stop - start)} : trimmed(start, stop);
    fields->items[fields->count++] = field;
    if (field.length > 0) fields->filled = fields->count;
}

typedef struct {
    Fields *fields;
    char *next; // in fields->unquoted
    char separator;
} CsvRow;

// libcsv's callback. The text is NULL for an empty field without quotes.
static void add_csv_field(void *text, size_t length, void *context) {
    CsvRow *row = context;
    if (!text && row->separator == ' ') return;
    char *start = row->next;
    if (text) row->next = mempcpy(start, text, length);
    add_field(row->fields, start, row->next);
}

static int is_space(unsigned char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

static int never(unsigned char c) {
    (void)c;
    return 0;
}

void fields_split(Fields *fields, Slice record, char separator) {
    const char *at = record.text, *end = at + record.length;
    fields->count = fields->filled = 0;
    // With no quotes there is no syntax to parse, and memchr is several times faster than libcsv.
    if (separator != ' ' && !memchr(at, '"', record.length)) {
        for (const char *stop; (stop = memchr(at, separator, (size_t)(end - at))); at = stop + 1)
            add_field(fields, at, stop);
        add_field(fields, at, end);
        return;
    }
    CsvRow row = {fields, fields->unquoted, separator};
    struct csv_parser parser;
    csv_init(&parser, CSV_EMPTY_IS_NULL);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_term_func(&parser, never); // the record is one row, though JSON's may span lines
    csv_set_space_func(&parser, is_space);
    size_t length = MIN(record.length, sizeof fields->unquoted);
    CHECK(csv_parse(&parser, at, length, add_csv_field, NULL, &row) == length);
    csv_fini(&parser, add_csv_field, NULL, &row);
    csv_free(&parser);
}

bool slice_is(Slice slice, const char *word) {
    return slice.length == strlen(word) && strncasecmp(slice.text, word, slice.length) == 0;
}

Label slice_label(Slice slice) {
    Label label;
    copy_printable(label.text, sizeof label.text, slice.text, slice.length);
    return label;
}
