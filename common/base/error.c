#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"

void error_set(Error *err, int status, const char *format, ...) {
    char text[sizeof err->text];
    va_list args;
    va_start(args, format);
    text_vformat(text, sizeof text, format, args);
    va_end(args);
    text_copy(err->text, sizeof err->text, text);
    text_make_printable(err->text);
    err->status = status;
}

void error_prefix(Error *err, const char *format, ...) {
    char context[sizeof err->text];
    va_list args;
    va_start(args, format);
    text_vformat(context, sizeof context, format, args);
    va_end(args);
    error_set(err, err->status, "%s: %s", context, err->text);
}

void check_failed(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: internal error: expected %s\n", file, line, condition);
    abort();
}
