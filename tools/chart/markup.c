#include "tools/chart/markup.h"

#include <string.h>

#include "common/base/files.h"
#include "common/base/json.h"
#include "common/base/number.h"
#include "common/base/text.h"

enum { MARKUP_MAX_TEXT = 16384 };

PRINTF_LIKE(2, 0) static void add_text(Buffer *out, const char *format, va_list args) {
    char text[MARKUP_MAX_TEXT];
    text_vformat(text, sizeof text, format, args);
    text_make_printable(text);
    json_t *valid = json_of_text(text);
    for (const char *at = json_string_value(valid); *at; at++) {
        if (text_starts_with(at, "\xef\xbf\xbe") || text_starts_with(at, "\xef\xbf\xbf")) {
            buffer_print(out, "?"); // XML forbids U+FFFE and U+FFFF
            at += 2;
        } else if (strchr("<>&\"'", *at)) {
            buffer_print(out, "&#%d;", *at);
        } else {
            buffer_add(out, at, 1);
        }
    }
    json_decref(valid);
}

void markup_text(Buffer *out, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_text(out, format, args);
    va_end(args);
}

void markup_element(Buffer *out, const char *tag, const char *format, ...) {
    buffer_print(out, "<%s>", tag);
    va_list args;
    va_start(args, format);
    add_text(out, format, args);
    va_end(args);
    buffer_print(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

// A spreadsheet would run a text that begins as a formula does, so that gets an apostrophe first.
void markup_csv_cell(Buffer *out, const char *text) {
    if (!text || !text[0]) return;
    json_t *valid = json_of_text(path_printable(text).text);
    text = json_string_value(valid);
    double number;
    char first = text[strspn(text, " ")];
    bool is_formula = first && strchr("=+-@", first) && !number_read_real(&number, text);
    buffer_print(out, "\"%s", is_formula ? "'" : "");
    for (; *text; text++) buffer_print(out, *text == '"' ? "%c\"" : "%c", *text);
    buffer_print(out, "\"");
    json_decref(valid);
}
