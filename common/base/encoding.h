// Text files as editors save them: in any encoding, and with any kind of line end.
#pragma once

#include <iconv.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

enum { DOS_END_OF_FILE = 0x1a };

// Fills the empty `out` with the text, less its byte-order mark, with "\n" between lines. UTF-16
// becomes UTF-8. Other bytes stay as they are, since a stored config may hold a path of any bytes.
// A binary file is bad input, reported as name:line.
bool encoding_decode(Buffer *out, const void *data, size_t bytes, const char *name, Error *err);

// iconv's name for the encoding of text that starts so, or NULL if it is not UTF-16.
const char *encoding_of_wide_text(const void *text, size_t bytes);

iconv_t encoding_open(const char *encoding); // a converter to UTF-8, or NULL

// Converts one file's text, whole or line by line, from the encoding that uchardet names, such as
// Windows-1252. Starts as {0}.
typedef struct {
    bool detected;
    iconv_t converter;
    Buffer text;
} Recoder;

// Returns `text` itself if it is UTF-8 or cannot be converted; or else a copy, good until the next
// call. The first text that is not UTF-8 decides the encoding, by `sample` bytes from its start.
const char *recoder_to_utf8(Recoder *recoder, const char *text, size_t *bytes, size_t sample);
void recoder_free(Recoder *recoder);
