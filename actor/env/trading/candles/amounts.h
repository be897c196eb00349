// Prices and volumes as people write them: 1234.5, "1,234.50", 1.234,5, $1 234.5, 1.2e3, 1.2K.
#pragma once

#include "actor/env/trading/candles/records.h"

typedef enum {
    AMOUNT_READ,
    AMOUNT_MISSING,   // empty, "null", "NaN" and the like
    AMOUNT_BAD,       // not a number
    AMOUNT_AMBIGUOUS, // 1,234 while *mark is DECIMAL_AUTO
} AmountResult;

// Rounds correctly. If *mark is DECIMAL_AUTO, a number that shows its decimal mark sets it.
AmountResult amount_read(double *value, Slice field, DecimalMark *mark);
