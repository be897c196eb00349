// The rows of all the sources as they are read, and the two steps that make Candles of them.
#pragma once

#include "actor/env/candles/records.h"

// From `row` on, rows come from consecutive lines. Most files need just one of these.
typedef struct {
    uint32_t row, source, line;
} Origin;

typedef struct {
    Candles *out;
    const CandleOptions *options;
    Sources sources;
    size_t row_capacity, drop_capacity;
    Origin *origins;
    size_t origin_count, origin_capacity;
    size_t rows_seen;
    uint64_t bytes_seen;
    const char *first_name; // of the first source with a valid row
    char symbol[32];        // the first that any source gave
    const char *symbol_name;
    DateOrder common_order; // what the first source to show it showed
} Pile;

// Adds a source's valid rows in the order of its lines, and the others as drops.
bool pile_read_source(Pile *pile, uint32_t source, Error *err);
// Sorts, removes duplicates, refuses what does not belong together, and finds the gaps.
bool pile_merge(Pile *pile, Error *err);

bool pile_add_row(Pile *pile, const Candle *candle, uint32_t source, uint32_t line, Error *err);
bool pile_add_drop(Pile *pile, Origin origin, DropReason reason, const char *value, Error *err);
// Of a row whose time is that of `kept`.
bool pile_add_duplicate(Pile *pile, Origin origin, const Candle *row, const Candle *kept,
                        Error *err);
Origin pile_origin(const Pile *pile, uint32_t row);
