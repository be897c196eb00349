#include "actor/env/trading/candles/candles.h"

#include <stdlib.h>
#include <string.h>

#include "actor/env/trading/candles/extras.h"
#include "actor/env/trading/candles/json_table.h"
#include "actor/env/trading/candles/loader.h"
#include "common/base/memory.h"

CandleOptions candle_options_from(const RondoValue *values, uint32_t count) {
    CandleOptions options = {0};
    for (uint32_t i = 0; i < count; i++) {
        const RondoValue *value = &values[i];
        if (text_equal(value->name, "date_order")) options.date_order = (DateOrder)value->number;
        if (text_equal(value->name, "decimal")) options.decimal = (DecimalMark)value->number;
        if (text_equal(value->name, "columns")) options.columns = value->text;
        if (text_equal(value->name, "symbol")) options.symbol = value->text;
        if (text_equal(value->name, "from")) options.from = value->text;
        if (text_equal(value->name, "until")) options.until = value->text;
        if (text_equal(value->name, "features")) options.features = value->text;
    }
    return options;
}

static bool read_bound(int64_t *time, const char *text, DateOrder order, Error *err) {
    return !text || !text[0] || candle_time_parse(time, text, order, err);
}

bool candle_period(Period *period, const CandleOptions *options, Error *err) {
    *period = (Period){INT64_MIN, INT64_MAX};
    if (!read_bound(&period->from, options->from, options->date_order, err))
        return failure_in(err, "env.from");
    if (!read_bound(&period->until, options->until, options->date_order, err))
        return failure_in(err, "env.until");
    return period->from < period->until ||
           bad_input(err, "env.from is %s, and must be before env.until, %s",
                     candle_time_label(period->from).text, candle_time_label(period->until).text);
}

size_t candles_before(const Candles *candles, int64_t time) {
    size_t low = 0, high = candles->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (candles->rows[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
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

static bool list_sources(DataSources *sources, const RondoFile *files, size_t count, Error *err) {
    size_t given = 0;
    for (size_t i = 0; i < count; i++) given += text_equal(files[i].option, "data");
    for (size_t i = 0; i < count; i++)
        if (text_equal(files[i].option, "data") &&
            !sources_add(sources, &files[i], given == 1, err))
            return false;
    return true;
}

// All before any is read, since one source can settle the order of another's dates.
static bool rewrite_json(DataSources *sources, Buffer *texts, Error *err) {
    size_t bytes = 0;
    for (size_t i = 0; i < sources->count; i++) {
        DataSource *source = &sources->items[i];
        if (!source->report.skipped && !json_table_rewrite(source, &texts[i], err)) return false;
        if ((bytes += texts[i].size) > CANDLES_MAX_BYTES)
            return bad_input(err, "the data is past the limit of %s",
                             label_bytes(CANDLES_MAX_BYTES).text);
    }
    return true;
}

// Prices taken from the wrong columns break most rows, and the rest are valid only by chance.
static bool read_source(CandleLoader *loader, uint32_t index, Error *err) {
    size_t first = loader->out->drop_count, broken = 0;
    if (!loader_read_source(loader, index, err)) return false;
    for (size_t i = first; i < loader->out->drop_count; i++)
        broken += loader->out->drops[i].reason == DROP_OUT_OF_RANGE;
    const CandleSource *source = &loader->sources.items[index].report;
    return broken < 10 || broken <= source->rows ||
           bad_input(err,
                     "%s: in %zu rows the %s, with %s; if those are the wrong columns, name them "
                     "in order with env.columns",
                     source->name, broken, drop_reason_text(DROP_OUT_OF_RANGE), source->columns);
}

static bool explain_no_rows(const CandleLoader *loader, Error *err) {
    const DataSources *sources = &loader->sources;
    const CandleDrop *drop = loader->out->drops;
    if (loader->out->outside)
        return bad_input(err, "env.from and env.until leave no candle: the data runs from %s to %s",
                         candle_time_label(loader->outside.from).text,
                         candle_time_label(loader->outside.until).text);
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
            return bad_input(
                err,
                "env.symbol: no row is of %s; rondo data with env.symbol=all lists the symbols",
                slice_label((Slice){loader->options->symbol, strlen(loader->options->symbol)})
                    .text);
    if (sources->count != 1) return bad_input(err, "none of the files holds a candle");
    const CandleSource *source = &sources->items[0].report;
    return bad_input(err, "%s holds no candles: %s", source->name,
                     source->skipped ? source->skipped : "it has a header and no rows");
}

// Close the loader, also after a failure.
static bool load(CandleLoader *loader, const RondoFile *files, size_t file_count, Error *err) {
    bool ok = candle_period(&loader->period, loader->options, err) &&
              extras_parse(&loader->out->extra_names, loader->options->features, err) &&
              list_sources(&loader->sources, files, file_count, err);
    loader->rewritten = NEW_ARRAY(Buffer, loader->sources.count + 1);
    ok = ok && rewrite_json(&loader->sources, loader->rewritten, err);
    loader->named_by_file = ok && (loader->options->named_by_file || loader_find_named(loader));
    for (uint32_t i = 0; ok && i < loader->sources.count; i++) ok = read_source(loader, i, err);
    return ok;
}

static void loader_close(CandleLoader *loader) {
    for (size_t i = 0; i < loader->sources.count; i++) buffer_free(&loader->rewritten[i]);
    free(loader->rewritten);
    sources_free(&loader->sources);
    free(loader->origins);
}

bool candles_read(Candles *candles, const RondoFile *files, size_t file_count,
                  const CandleOptions *options, Error *err) {
    *candles = (Candles){0};
    CandleLoader loader = {.out = candles, .options = options};
    bool ok = load(&loader, files, file_count, err) &&
              (candles->count > 0 ? loader_merge(&loader, err) : explain_no_rows(&loader, err));
    if (ok) {
        candles->source_count = loader.sources.count;
        candles->sources = NEW_ARRAY(CandleSource, loader.sources.count);
        for (size_t i = 0; i < loader.sources.count; i++)
            candles->sources[i] = loader.sources.items[i].report;
    } else {
        candles_free(candles);
    }
    loader_close(&loader);
    return ok;
}

// Symbols -----------------------------------------------------------------------------------------

// Only in lower case, since ALL is a ticker.
static bool means_all(const char *setting) { return text_equal(setting, "all"); }

bool symbols_are_several(const char *setting) {
    return setting && (means_all(setting) || strchr(setting, ','));
}

static int by_text(const void *a, const void *b) {
    return strcmp(((const Label *)a)->text, ((const Label *)b)->text);
}

static bool find_symbols(Symbols *symbols, const RondoFile *files, size_t file_count,
                         CandleOptions options, Error *err) {
    Candles none = {0};
    options.named_by_file = true;
    CandleLoader loader = {.out = &none, .options = &options, .found = symbols};
    bool ok = load(&loader, files, file_count, err) &&
              (symbols->count > 0 || explain_no_rows(&loader, err));
    loader_close(&loader);
    candles_free(&none);
    qsort(symbols->items, symbols->count, sizeof(Label), by_text);
    return ok;
}

bool candles_symbols(Symbols *symbols, const RondoFile *files, size_t file_count,
                     const CandleOptions *options, Error *err) {
    *symbols = (Symbols){0};
    if (means_all(options->symbol)) return find_symbols(symbols, files, file_count, *options, err);
    for (const char *at = options->symbol; *at; at += *at == ',') {
        Slice word = {at, strcspn(at, ",")};
        Label symbol = plain_symbol(word);
        if (symbol.text[0] && !symbols_add(symbols, symbol, err)) return false;
        at += word.length;
    }
    return symbols->count > 0 || bad_input(err, "env.symbol names no symbol");
}

void candles_free(Candles *candles) {
    free(candles->rows);
    free(candles->extras);
    free(candles->sources);
    free(candles->drops);
    *candles = (Candles){0};
}
