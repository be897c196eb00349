// Cuts a source into records (lines of text, or the inner arrays of JSON), and those into fields.
#pragma once

#include "actor/env/trading/candles/source.h"
#include "common/base/encoding.h"

enum { RECORD_MAX_BYTES = 1 << 16, RECORD_MAX_FIELDS = 512 };

// Borrowed text, with no NUL at its end.
typedef struct {
    const char *text;
    size_t length;
} Slice;

typedef struct {
    Stream stream;
    iconv_t converter; // NULL unless the text is UTF-16
    char *wide;        // bytes that await it
    size_t wide_bytes;
    Recoder recoder; // for lines that are not UTF-8
    char *window, *next, *end;
    bool ascii; // the window is known to need no conversion
    bool drained, json, json_closed;
    bool json_objects;         // which json_table.h must rewrite first
    uint32_t line, lines_read; // where the last record began, and ended
} Records;

// Close it, also after a failure. A binary file is an error.
bool records_open(Records *records, const DataSource *source, uint64_t limit, Error *err);
void records_close(Records *records);
// The record is good until the next call. At the end its text is NULL.
bool records_next(Records *records, Slice *record, Error *err);
// The same for text that is not cut into records. At the end its length is 0.
bool records_next_chunk(Records *records, Slice *chunk, Error *err);

typedef struct {
    Slice items[RECORD_MAX_FIELDS]; // without quotes or the white space around them
    int count;
    int filled;                      // up to the last that is not empty
    char unquoted[RECORD_MAX_BYTES]; // holds the items of a record with quotes
} Fields;

// A space as the separator stands for any run of spaces.
void fields_split(Fields *fields, Slice record, char separator);

// Empty if the record has no such field.
static inline Slice field_at(const Fields *fields, int index) {
    return index >= 0 && index < fields->count ? fields->items[index] : (Slice){"", 0};
}

bool slice_is(Slice slice, const char *word); // in any letter case
Label slice_label(Slice slice);               // its start, printable

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
