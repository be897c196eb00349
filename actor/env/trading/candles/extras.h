// The columns of env.features: their names, where a header has them, and their cells.
#pragma once

#include "actor/env/trading/candles/amounts.h"

// Cuts the setting at its commas, but not at those in brackets, as in "MACD(12,26)".
bool extras_parse(ExtraNames *names, const char *setting, Error *err);

// The field that the name means, or one of these. "#7" is the seventh. `header` may be NULL.
enum { EXTRA_ABSENT = -1, EXTRA_AMBIGUOUS = -2 };
int extra_find(const char *name, const Fields *header);

// As amount_read, and also true and false, and per cents. What an indicator gives when it has no
// value, such as inf or #DIV/0!, is missing.
AmountResult extra_read(double *value, Slice field, DecimalMark *mark);
