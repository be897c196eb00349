// Numbers as people write them ("3e6", "1_000_000", ".5"), whatever the locale.
#pragma once

#include "common/base/text.h"

typedef enum {
    NUMBER_OK,
    NUMBER_MALFORMED, // NaN, infinity and hexadecimal included
    NUMBER_FRACTION,  // where an integer is wanted
    NUMBER_OVERFLOW,  // or so small that it would read as 0
} NumberStatus;

// Both read the whole text, and set *value only with NUMBER_OK. Integers are read exactly.
NumberStatus number_read_int(int64_t *value, const char *text);
NumberStatus number_read_real(double *value, const char *text);

// A short spelling that reads back exactly.
Label label_real(double value);
