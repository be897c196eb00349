// Text files as editors save them: UTF-8 or UTF-16, with any kind of line end.
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

// Fills the empty `out` with the text, less its byte-order mark, with "\n" between lines. UTF-16
// becomes UTF-8; other bytes stay as they are. A binary file is bad input, reported as name:line.
bool encoding_decode(Buffer *out, const void *data, size_t bytes, const char *name, Error *err);

// iconv's name for the encoding of text that starts so, or NULL if it is not UTF-16.
const char *encoding_of_wide_text(const void *text, size_t bytes);
