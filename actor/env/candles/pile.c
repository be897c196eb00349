#include "actor/env/candles/pile.h"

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

static bool add_origin(Pile *pile, Origin origin, Error *err) {
    if (pile->origin_count > 0) {
        Origin last = pile->origins[pile->origin_count - 1];
        if (last.source == origin.source && origin.line - last.line == origin.row - last.row)
            return true;
    }
    Origin *origins =
        with_room(pile->origins, &pile->origin_capacity, pile->origin_count, sizeof origin, err);
    if (!origins) return false;
    pile->origins = origins;
    origins[pile->origin_count++] = origin;
    return true;
}

bool pile_add_row(Pile *pile, const Candle *candle, uint32_t source, uint32_t line, Error *err) {
    Candles *out = pile->out;
    Candle *rows = with_room(out->rows, &pile->row_capacity, out->count, sizeof *rows, err);
    if (!rows) return false;
    out->rows = rows;
    rows[out->count] = *candle;
    return add_origin(pile, (Origin){(uint32_t)out->count++, source, line}, err);
}

bool pile_add_drop(Pile *pile, Origin origin, DropReason reason, const char *value, Error *err) {
    Candles *out = pile->out;
    CandleDrop *drops =
        with_room(out->drops, &pile->drop_capacity, out->drop_count, sizeof *drops, err);
    if (!drops) return false;
    out->drops = drops;
    CandleDrop *drop = &drops[out->drop_count++];
    *drop = (CandleDrop){.source = origin.source, .line = origin.line, .reason = (uint8_t)reason};
    text_copy(drop->value, sizeof drop->value, value);
    return true;
}

bool pile_add_duplicate(Pile *pile, Origin origin, const Candle *row, const Candle *kept,
                        Error *err) {
    bool same = row->open == kept->open && row->high == kept->high && row->low == kept->low &&
                row->close == kept->close && row->volume == kept->volume;
    return pile_add_drop(pile, origin, same ? DROP_DUPLICATE : DROP_CONFLICT,
                         candle_time_label(row->time).text, err);
}

Origin pile_origin(const Pile *pile, uint32_t row) {
    size_t low = 0, high = pile->origin_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(pile->origins[middle].row <= row ? &low : &high) = middle;
    }
    Origin start = pile->origins[low];
    return (Origin){row, start.source, start.line + (row - start.row)};
}
