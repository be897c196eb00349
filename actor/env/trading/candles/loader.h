// The rows of all the sources as they are read, and the two steps that make Candles of them.
#pragma once

#include "actor/env/trading/candles/records.h"

// From `row` on, rows come from consecutive lines. Most files need just one of these.
typedef struct {
    uint32_t row, source, line;
} Origin;

typedef struct {
    Candles *out;
    const CandleOptions *options;
    Period period;
    Period outside; // the first and last times of the rows that lie outside it
    DataSources sources;
    Buffer *rewritten;  // for each source: its JSON as a table
    bool named_by_file; // as the option says, or as loader_find_named does
    Symbols *found;     // if set, every row is left out, and only its symbol noted here
    size_t row_capacity, extra_capacity, drop_capacity;
    Origin *origins;
    size_t origin_count, origin_capacity;
    size_t rows_seen;
    uint64_t bytes_seen;
    const char *first_name; // of the first source with a valid row
    char symbol[32];        // the first that any source gave
    const char *symbol_name;
    DateOrder common_order; // what the first source to show it showed
} CandleLoader;

// Whether only its name says that some source is of env.symbol, as in a folder of AAPL.csv and
// MSFT.csv.
bool loader_find_named(const CandleLoader *loader);
// Adds a source's valid rows in the order of its lines, and the others as drops.
bool loader_read_source(CandleLoader *loader, uint32_t source, Error *err);
// Sorts, removes duplicates, refuses what does not belong together, and finds the gaps.
bool loader_merge(CandleLoader *loader, Error *err);

// BTC/USD, btc-usd and BTCUSD are one.
Label plain_symbol(Slice symbol);
// Unless it is there already.
bool symbols_add(Symbols *symbols, Label symbol, Error *err);

// A repeated candle may have the cells that an indicator's warm-up left empty in row `kept`.
void loader_fill_extras(CandleLoader *loader, size_t kept, const Candle *candle,
                        const double *extras);

bool loader_add_row(CandleLoader *loader, const Candle *candle, const double *extras,
                    uint32_t source, uint32_t line, Error *err);
bool loader_add_drop(CandleLoader *loader, Origin origin, DropReason reason, const char *value,
                     Error *err);
// Of two rows with one time, whether the one that came later is to be kept.
bool candle_supersedes(const Candle *later, const Candle *earlier);
// Of a row whose time is that of `kept`.
bool loader_add_duplicate(CandleLoader *loader, Origin origin, const Candle *row,
                          const Candle *kept, Error *err);
Origin loader_origin(const CandleLoader *loader, uint32_t row);
