// Numbers as people write them ("3e6", "1_000_000", ".5"), whatever the locale.
#pragma once

#include "common/base/text.h"

// Both take only a whole text that is a finite decimal within the type's range, and otherwise leave
// *value alone. An integer is read exactly, and may have no fraction.
bool number_read_int(int64_t *value, const char *text);
bool number_read_real(double *value, const char *text);

// A short spelling that reads back exactly.
Label label_real(double value);
