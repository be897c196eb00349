#include "actor/env/trading/candles/loader.h"

#include <stdlib.h>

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

bool loader_add_row(CandleLoader *loader, const Candle *candle, uint32_t source, uint32_t line,
                    Error *err) {
    Candles *out = loader->out;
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
