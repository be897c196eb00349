// Dates and times as files write them. One without a zone is taken as UTC.
#pragma once

#include "actor/env/trading/candles/records.h"

// What a number of less than nine digits means. The first time in a file decides.
typedef enum { SMALL_UNKNOWN, SMALL_NOTHING, SMALL_SECONDS, SMALL_EXCEL_DAYS } SmallTimes;

// What a file's rows have shown so far. Starts as {0}.
typedef struct {
    DateOrder order;
    SmallTimes small;
    int compact_dates;   // dates such as 202401022045, less the Unix times of 11 to 13 digits
    bool digits_settled; // twelve digits are then a date if that is above 0, milliseconds if below
    char last_date[32];  // rows of one day share it, so strptime and timegm read it once
    size_t last_date_length;
    int64_t last_midnight;
} TimeParser;

typedef enum {
    TIME_READ,
    TIME_BAD,
    TIME_AMBIGUOUS,   // 01/02/2024 while the order is DATE_ORDER_AUTO
    TIME_OTHER_ORDER, // a date only if its day and month change places
} TimeResult;

// `clock` is the time of day if that has a field of its own; otherwise its text is NULL.
TimeResult time_read(int64_t *time, Slice field, Slice clock, TimeParser *parser);
