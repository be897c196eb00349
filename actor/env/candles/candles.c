#include "actor/env/candles/candles.h"

#include <stdlib.h>
#include <string.h>

#include "actor/env/candles/pile.h"
#include "common/base/memory.h"

CandleOptions candle_options_from(const RondoValue *values, uint32_t count) {
    CandleOptions options = {0};
    for (uint32_t i = 0; i < count; i++) {
        const RondoValue *value = &values[i];
        if (text_equal(value->name, "date_order")) options.date_order = (DateOrder)value->number;
        if (text_equal(value->name, "decimal")) options.decimal = (DecimalMark)value->number;
        if (text_equal(value->name, "columns")) options.columns = value->text;
        if (text_equal(value->name, "symbol")) options.symbol = value->text;
    }
    return options;
}

const char *drop_reason_text(DropReason reason) {
    static const char *const texts[DROP_REASONS] = {
        [DROP_BAD_TIME] = "bad time",
        [DROP_MISSING] = "null or missing value",
        [DROP_NOT_A_NUMBER] = "not a number",
        [DROP_NOT_POSITIVE] = "price is not positive",
        [DROP_NEGATIVE_VOLUME] = "negative volume",
        [DROP_OUT_OF_RANGE] = "open or close is outside low and high",
        [DROP_EXTRA_FIELDS] = "more fields than columns",
        [DROP_DUPLICATE] = "duplicate",
        [DROP_CONFLICT] = "duplicate time with other values",
    };
    return texts[reason];
}

static bool list_sources(Sources *sources, const RondoFile *files, size_t count, Error *err) {
    size_t given = 0;
    for (size_t i = 0; i < count; i++) given += text_equal(files[i].option, "data");
    for (size_t i = 0; i < count; i++)
        if (text_equal(files[i].option, "data") &&
            !sources_add(sources, &files[i], given == 1, err))
            return false;
    return true;
}

// Prices taken from the wrong columns break most rows, and the rest are valid only by chance.
static bool read_source(Pile *pile, uint32_t index, Error *err) {
    size_t first = pile->out->drop_count, broken = 0;
    if (!pile_read_source(pile, index, err)) return false;
    for (size_t i = first; i < pile->out->drop_count; i++)
        broken += pile->out->drops[i].reason == DROP_OUT_OF_RANGE;
    const CandleSource *source = &pile->sources.items[index].report;
    return broken < 10 || broken <= source->rows ||
           bad_input(err,
                     "%s: in %zu rows the %s, with %s; if those are the wrong columns, name them "
                     "in order with env.columns",
                     source->name, broken, drop_reason_text(DROP_OUT_OF_RANGE), source->columns);
}

static bool explain_no_rows(const Pile *pile, Error *err) {
    const Sources *sources = &pile->sources;
    const CandleDrop *drop = pile->out->drops;
    if (drop && drop->reason == DROP_BAD_TIME && strstr(drop->value, "E+"))
        return bad_input(err,
                         "%s:%u: bad time (\"%s\"): a spreadsheet has rounded it; use the original "
                         "file, or save the column with the format 0",
                         sources->items[drop->source].report.name, drop->line, drop->value);
    if (drop)
        return bad_input(err, "%s:%u: %s (\"%s\"), and no other row is a valid candle either",
                         sources->items[drop->source].report.name, drop->line,
                         drop_reason_text(drop->reason), drop->value);
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i].report.other_rows)
            return bad_input(err, "env.symbol: no row is of %.80s", pile->options->symbol);
    if (sources->count != 1) return bad_input(err, "none of the files holds a candle");
    const CandleSource *source = &sources->items[0].report;
    return bad_input(err, "%s holds no candles: %s", source->name,
                     source->skipped ? source->skipped : "it has a header and no rows");
}

bool candles_read(Candles *candles, const RondoFile *files, size_t file_count,
                  const CandleOptions *options, Error *err) {
    *candles = (Candles){0};
    Pile pile = {.out = candles, .options = options};
    bool ok = list_sources(&pile.sources, files, file_count, err);
    for (uint32_t i = 0; ok && i < pile.sources.count; i++) ok = read_source(&pile, i, err);
    ok = ok && (candles->count > 0 ? pile_merge(&pile, err) : explain_no_rows(&pile, err));
    if (ok) {
        candles->source_count = pile.sources.count;
        candles->sources = NEW_ARRAY(CandleSource, pile.sources.count);
        for (size_t i = 0; i < pile.sources.count; i++)
            candles->sources[i] = pile.sources.items[i].report;
    } else {
        candles_free(candles);
    }
    free(pile.sources.items);
    free(pile.origins);
    return ok;
}

void candles_free(Candles *candles) {
    free(candles->rows);
    free(candles->sources);
    free(candles->drops);
    *candles = (Candles){0};
}
