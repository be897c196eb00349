#include "actor/env/trading/candles/loader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Returns the array with room for one more, or NULL, and then the old one still stands.
static void *with_room(void *items, size_t *capacity, size_t count, size_t size, Error *err) {
    if (count < *capacity) return items;
    size_t larger = count + count / 2 + 256;
    items = realloc(items, larger * size);
    if (items)
        *capacity = larger;
    else
        error_set(err, EXIT_FAILED, "no memory for %zu rows of candles", larger);
    return items;
}

static bool add_origin(CandleLoader *loader, Origin origin, Error *err) {
    if (loader->origin_count > 0) {
        Origin last = loader->origins[loader->origin_count - 1];
        if (last.source == origin.source && origin.line - last.line == origin.row - last.row)
            return true;
    }
    Origin *origins = with_room(loader->origins, &loader->origin_capacity, loader->origin_count,
                                sizeof origin, err);
    if (!origins) return false;
    loader->origins = origins;
    origins[loader->origin_count++] = origin;
    return true;
}

static bool add_extras(CandleLoader *loader, const double *cells, Error *err) {
    Candles *out = loader->out;
    size_t width = out->extra_names.count;
    if (width == 0) return true;
    if ((out->count + 1) * width > CANDLES_MAX_CELLS)
        return bad_input(err, "env.features is past the limit of %d cells", CANDLES_MAX_CELLS);
    double *extras =
        with_room(out->extras, &loader->extra_capacity, out->count, width * sizeof *cells, err);
    if (!extras) return false;
    out->extras = extras;
    memcpy(extras + out->count * width, cells, width * sizeof *cells);
    return true;
}

bool loader_add_row(CandleLoader *loader, const Candle *candle, const double *extras,
                    uint32_t source, uint32_t line, Error *err) {
    Candles *out = loader->out;
    if (!add_extras(loader, extras, err)) return false;
    Candle *rows = with_room(out->rows, &loader->row_capacity, out->count, sizeof *rows, err);
    if (!rows) return false;
    out->rows = rows;
    rows[out->count] = *candle;
    return add_origin(loader, (Origin){(uint32_t)out->count++, source, line}, err);
}

bool loader_add_drop(CandleLoader *loader, Origin origin, DropReason reason, const char *value,
                     Error *err) {
    Candles *out = loader->out;
    CandleDrop *drops =
        with_room(out->drops, &loader->drop_capacity, out->drop_count, sizeof *drops, err);
    if (!drops) return false;
    out->drops = drops;
    CandleDrop *drop = &drops[out->drop_count++];
    *drop = (CandleDrop){.source = origin.source, .line = origin.line, .reason = (uint8_t)reason};
    text_copy(drop->value, sizeof drop->value, value);
    return true;
}

static bool same_values(const Candle *a, const Candle *b) {
    return a->open == b->open && a->high == b->high && a->low == b->low && a->close == b->close &&
           a->volume == b->volume;
}

void loader_fill_extras(CandleLoader *loader, size_t kept, const Candle *candle,
                        const double *extras) {
    Candles *out = loader->out;
    size_t width = out->extra_names.count;
    for (size_t i = 0; i < width && same_values(candle, &out->rows[kept]); i++)
        if (isnan(out->extras[kept * width + i])) out->extras[kept * width + i] = extras[i];
}

// A later download finishes or corrects a candle. But where downloads were joined newest first, the
// later row is the unfinished one: it has the same open, less volume, and no wider range.
bool candle_supersedes(const Candle *later, const Candle *earlier) {
    bool unfinished = later->open == earlier->open && later->volume < earlier->volume &&
                      later->high <= earlier->high && later->low >= earlier->low;
    return !unfinished && !same_values(later, earlier);
}

bool loader_add_duplicate(CandleLoader *loader, Origin origin, const Candle *row,
                          const Candle *kept, Error *err) {
    return loader_add_drop(loader, origin, same_values(row, kept) ? DROP_DUPLICATE : DROP_CONFLICT,
                           candle_time_label(row->time).text, err);
}

Origin loader_origin(const CandleLoader *loader, uint32_t row) {
    size_t low = 0, high = loader->origin_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(loader->origins[middle].row <= row ? &low : &high) = middle;
    }
    Origin start = loader->origins[low];
    return (Origin){row, start.source, start.line + (row - start.row)};
}

Label plain_symbol(Slice symbol) {
    Label plain = {{0}};
    for (size_t i = 0, length = 0; i < symbol.length && length + 1 < sizeof plain.text; i++) {
        char c = symbol.text[i];
        if (is_digit(c) || is_letter(c)) plain.text[length++] = is_digit(c) ? c : (char)(c & ~0x20);
    }
    return plain;
}

bool symbols_add(Symbols *symbols, Label symbol, Error *err) {
    for (uint32_t i = 0; i < symbols->count; i++)
        if (text_equal(symbols->items[i].text, symbol.text)) return true;
    if (symbols->count == CANDLES_MAX_SYMBOLS)
        return bad_input(err, "env.symbol is past the limit of %d symbols", CANDLES_MAX_SYMBOLS);
    symbols->items[symbols->count++] = symbol;
    return true;
}
