// Reads price candles from the files that exchanges, brokers and spreadsheets write: delimited text
// or JSON, plain, gzip or zip. docs/candles.md lists the layouts and the rules.
#pragma once

#include "actor/env/env.h"
#include "common/base/error.h"
#include "common/base/text.h"

// Each limit is for all the files together.
enum {
    CANDLES_MAX_ROWS = 12000000,    // kept and dropped
    CANDLES_MAX_DROPS = 2000000,    // not counting those that overlapping files repeat
    CANDLES_MAX_BYTES = 1536 << 20, // after unpacking
    CANDLES_MAX_SOURCES = 20000,    // files and members of archives
};

// All are finite, 0 < low <= open, close <= high, and volume >= 0.
typedef struct {
    int64_t time; // Unix seconds
    double open, high, low, close, volume;
} Candle;

// Settings --------------------------------------------------------------------------------------

typedef enum { DATE_ORDER_AUTO, DATE_ORDER_DAY, DATE_ORDER_MONTH } DateOrder;
typedef enum { DECIMAL_AUTO, DECIMAL_POINT, DECIMAL_COMMA } DecimalMark;

// What a file may leave open. {0} leaves it all to the reader.
typedef struct {
    DateOrder date_order;
    DecimalMark decimal;
    const char *columns; // "time,open,-,close"; NULL or "" for the header's, or the usual order
    const char *symbol;  // the one to take from files that hold several; may be NULL or ""
    const char *from, *until; // times, as for candle_time_parse; each may be NULL or ""
} CandleOptions;

// Rows for the option table of an environment that reads candles, beside its own "data".
// clang-format off
#define CANDLE_OPTIONS                                                                             \
    {.name = "date_order", .type = RONDO_OPTION_CHOICE, .initial = "auto",                         \
     .choices = "auto|day|month", .help = "what comes first in a date such as 01/02/2024"},        \
    {.name = "decimal", .type = RONDO_OPTION_CHOICE, .initial = "auto",                            \
     .choices = "auto|point|comma", .help = "the decimal mark in a number such as 1,234"},         \
    {.name = "columns", .type = RONDO_OPTION_TEXT, .initial = "",                                  \
     .help = "the data's columns in order, such as time,open,high,low,close,-,volume"},            \
    {.name = "symbol", .type = RONDO_OPTION_TEXT, .initial = "",                                   \
     .help = "the symbol to take from data that holds several"},                                \
    {.name = "from", .type = RONDO_OPTION_TEXT, .initial = "",                                     \
     .help = "a date: earlier candles are left out"},                                              \
    {.name = "until", .type = RONDO_OPTION_TEXT, .initial = "",                                    \
     .help = "a date: candles that begin then or later are left out"}
// clang-format on

// Finds those settings by name, and borrows their texts.
CandleOptions candle_options_from(const RondoValue *values, uint32_t count);

// A time in a setting: as a file may write it, or just a year or a month.
bool candle_time_parse(int64_t *time, const char *text, DateOrder order, Error *err);

typedef struct {
    int64_t from, until; // `until` is not included
} Period;

// All of time, unless the options narrow it.
bool candle_period(Period *period, const CandleOptions *options, Error *err);

// The report ------------------------------------------------------------------------------------

typedef enum {
    DROP_BAD_TIME,
    DROP_MISSING, // empty, "null" or the like, or the row is cut short
    DROP_NOT_A_NUMBER,
    DROP_NOT_POSITIVE,
    DROP_NEGATIVE_VOLUME,
    DROP_OUT_OF_RANGE, // low <= open, close <= high does not hold
    DROP_EXTRA_FIELDS,
    DROP_DUPLICATE,
    DROP_CONFLICT, // a duplicate with other values
    DROP_REASONS
} DropReason;

const char *drop_reason_text(DropReason reason);

typedef struct {
    uint32_t source, line; // in JSON, the line is the row's number
    uint8_t reason;
    char value[31]; // the start of the field at fault, printable; may be ""
} CandleDrop;

// A file, or a member of an archive. Its texts are printable.
typedef struct {
    char name[256];
    const char *skipped;  // why it was not read, or NULL
    char columns[256];    // "time=Date, open=Open, ..."
    char unused[256];     // the other columns, as "rsi, #8"; may be ""
    char symbol[32];      // "" if the file does not say
    size_t rows;          // that were valid, duplicates included
    size_t blank_volumes; // rows whose volume is missing, and taken as 0
    size_t other_rows;    // of symbols that env.symbol leaves out
} CandleSource;

typedef struct {
    Candle *rows; // [count]  oldest first, no two at one time
    size_t count;
    bool closes_only; // the data has no opens, so open, high and low repeat the close
    bool has_volume;  // some volume is above 0

    int64_t interval;      // the usual seconds between candles; 0 if there is only one
    size_t gaps, missing;  // steps longer than the interval, and the candles that would fill them
    size_t longest_gap;    // the row that ends it, if there are gaps
    CandleSource *sources; // [source_count]
    size_t source_count;
    CandleDrop *drops; // [drop_count]  by source, then line
    size_t drop_count;
    size_t outside; // rows that env.from and env.until leave out
} Candles;

// Reads and merges the files whose option is "data". Gives at least one candle, or an error that
// names the file and the cause. Borrows nothing. After a failure there is nothing to free.
bool candles_read(Candles *candles, const RondoFile *files, size_t file_count,
                  const CandleOptions *options, Error *err);
void candles_free(Candles *candles);

size_t candles_before(const Candles *candles, int64_t time);
// The usual seconds between the rows; 0 if there is only one.
int64_t candles_interval(const Candle *rows, size_t count);

Label candle_time_label(int64_t time);        // "2024-01-02 20:45:00", in UTC
Label candle_interval_label(int64_t seconds); // "15m", "1d"
