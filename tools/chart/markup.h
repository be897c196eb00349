// Users' text in HTML, SVG and CSV.
#pragma once

#include "common/base/buffer.h"

// Formats as printf does, and adds the result as text: safe between tags and in a quoted attribute,
// and valid UTF-8 whatever bytes it held.
void markup_text(Buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);

// Adds `<tag>text</tag>`. The tag may have attributes, and is not escaped.
void markup_element(Buffer *out, const char *tag, const char *format, ...) PRINTF_LIKE(3, 4);

// Adds one cell of a CSV file, in quotes. NULL is an empty one.
void markup_csv_cell(Buffer *out, const char *text);
