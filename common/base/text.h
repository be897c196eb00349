// Strings in fixed buffers. Everything here cuts what does not fit, and always terminates.
#pragma once

#include <stdarg.h>

#include "common/base/portable.h"

C_API_BEGIN

// These three return whether the whole text fitted.
bool text_copy(char *out, size_t size, const char *text);
bool text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
bool text_vformat(char *out, size_t size, const char *format, va_list args) PRINTF_LIKE(3, 0);

bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

// Replaces control characters with '?', so that foreign text cannot steer a terminal or forge a
// line of the log.
void text_make_printable(char *text);

// A number as people read it. Returned by value, for use as a printf argument.
typedef struct {
    char text[32];
} Label;

Label label_bytes(double bytes);     // "1.5 GB"
Label label_count(double count);     // "12.3k"
Label label_seconds(double seconds); // "3m20s"

C_API_END
