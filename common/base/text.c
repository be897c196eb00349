#include "common/base/text.h"

#include <stdio.h>
#include <string.h>

bool text_copy(char *out, size_t size, const char *text) {
    size_t length = strnlen(text, size - 1);
    bool whole = text[length] == '\0';
    memmove(out, text, length);
    out[length] = '\0';
    return whole;
}

bool text_vformat(char *out, size_t size, const char *format, va_list args) {
    int length = vsnprintf(out, size, format, args);
    if (length < 0) out[0] = '\0';
    return length >= 0 && (size_t)length < size;
}

bool text_format(char *out, size_t size, const char *format, ...) {
    va_list args;
    va_start(args, format);
    bool whole = text_vformat(out, size, format, args);
    va_end(args);
    return whole;
}

bool text_equal(const char *a, const char *b) { return strcmp(a, b) == 0; }

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && text_equal(text + length - tail, suffix);
}

void text_make_printable(char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7f) *text = '?';
}

static Label in_thousands(double value, const char *const units[5]) {
    int unit = 0;
    for (; unit < 4 && value >= 999.5; unit++) value /= 1000;
    Label label;
    text_format(label.text, sizeof label.text, "%.*f%s", unit > 0 && value < 99.95, value,
                units[unit]);
    return label;
}

Label label_bytes(double bytes) {
    return in_thousands(bytes, (const char *const[]){" B", " kB", " MB", " GB", " TB"});
}

Label label_count(double count) {
    return in_thousands(count, (const char *const[]){"", "k", "M", "G", "T"});
}

Label label_seconds(double seconds) {
    Label label;
    long whole = (long)MAX(MIN(seconds, 1e9), 0);
    if (seconds < 60)
        text_format(label.text, sizeof label.text, "%.1fs", seconds);
    else if (seconds < 3600)
        text_format(label.text, sizeof label.text, "%ldm%02lds", whole / 60, whole % 60);
    else
        text_format(label.text, sizeof label.text, "%ldh%02ldm", whole / 3600, whole / 60 % 60);
    return label;
}
