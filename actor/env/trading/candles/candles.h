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
    CANDLES_MAX_EXTRAS = 64,        // columns of env.features
    CANDLES_MAX_CELLS = 100000000,  // of those columns
    CANDLES_MAX_SYMBOLS = 64,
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
    const char *features;     // more columns to take, as "rsi,Open Interest"; may be NULL or ""
    bool named_by_file;       // a file that gives no symbol is of the one that its name begins with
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
     .help = "the symbol to take from data that holds several, or a list of them, or all"},        \
    {.name = "features", .type = RONDO_OPTION_TEXT, .initial = "",                                 \
     .help = "columns of the data that the policy sees too, such as rsi,funding"},                 \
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
    char text[96];
} ExtraName;

typedef struct {
    ExtraName items[CANDLES_MAX_EXTRAS];
    uint32_t count;
} ExtraNames;

// The same for a name in any letter case, and with or without spaces and underscores.
ExtraName extra_key(const char *name);

typedef struct {
    Candle *rows; // [count]  oldest first, no two at one time
    size_t count;
    double *extras;         // [count, extra_names.count]  finite, or NaN where a cell is empty
    ExtraNames extra_names; // as env.features spells them
    bool closes_only;       // the data has no opens, so open, high and low repeat the close
    bool has_volume;        // some volume is above 0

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

// In capitals, with only letters and digits.
typedef struct {
    Label items[CANDLES_MAX_SYMBOLS];
    uint32_t count;
} Symbols;

// Whether env.symbol is "all" or a list.
bool symbols_are_several(const char *setting);
// Those that such a setting names, each of which is then read with `named_by_file`. Those of "all"
// are sorted.
bool candles_symbols(Symbols *symbols, const RondoFile *files, size_t file_count,
                     const CandleOptions *options, Error *err);

static inline double candles_extra(const Candles *candles, size_t row, uint32_t column) {
    return candles->extras[row * candles->extra_names.count + column];
}

typedef struct {
    size_t empty, first; // `first` is the first row with a value, or the count of rows
    double least, most;  // NaN if there is none
} ExtraSummary;

ExtraSummary candles_extra_summary(const Candles *candles, uint32_t column);

size_t candles_before(const Candles *candles, int64_t time);
// The usual seconds between the rows; 0 if there is only one.
int64_t candles_interval(const Candle *rows, size_t count);

Label candle_time_label(int64_t time);        // "2024-01-02 20:45:00", in UTC
Label candle_interval_label(int64_t seconds); // "15m", "1d"
