// What `rondo data` prints for candles. main() checks that standard output took it all.
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "actor/env/trading/candles/candles.h"
#include "common/base/json.h"
#include "common/base/number.h"
#include "common/config/word_list.h"
#include "tools/envs/trading/trading_extras.h"

#define say(...) (void)fprintf(out, __VA_ARGS__)

static void print_source(FILE *out, const CandleSource *source) {
    if (source->skipped) {
        say("skipped   %s: %s\n", source->name, source->skipped);
        return;
    }
    say("file      %s: %zu valid rows%s%s", source->name, source->rows,
        source->symbol[0] ? " of " : "", source->symbol);
    if (source->other_rows) say(", %zu of other symbols left out", source->other_rows);
    if (source->blank_volumes) say(", %zu with no volume, taken as 0", source->blank_volumes);
    say("\n          columns %s\n", source->columns);
    if (source->unused[0]) say("          not used: %s\n", source->unused);
}

static void print_feature(FILE *out, const Candles *candles, uint32_t column) {
    ExtraSummary cells = candles_extra_summary(candles, column);
    say("feature   %s: ", candles->extra_names.items[column].text);
    if (cells.empty == candles->count)
        say("empty\n");
    else
        say("%g to %g; empty in %zu rows, %zu of them at the start\n", cells.least, cells.most,
            cells.empty, cells.first);
}

// `symbol` is NULL unless there are several.
static void print_text(FILE *out, const Candles *candles, const char *symbol) {
    const Candle *rows = candles->rows;
    if (symbol) say("symbol    %s\n", symbol);
    say("rows      %zu\n", candles->count);
    say("span      %s to %s UTC\n", candle_time_label(rows[0].time).text,
        candle_time_label(rows[candles->count - 1].time).text);
    say("interval  %s\n",
        candles->interval ? candle_interval_label(candles->interval).text : "none");
    say("gaps      %zu", candles->gaps);
    if (candles->gaps)
        say(", with %zu candles missing; the longest is from %s to %s", candles->missing,
            candle_time_label(rows[candles->longest_gap - 1].time).text,
            candle_time_label(rows[candles->longest_gap].time).text);
    say("\n");
    if (candles->outside)
        say("note      env.from and env.until leave out %zu rows\n", candles->outside);
    if (candles->closes_only) say("note      closes only, so orders fill at the next close\n");
    if (!candles->has_volume) say("note      no volume\n");
    for (uint32_t i = 0; i < candles->extra_names.count; i++) print_feature(out, candles, i);
    for (const CandleSource *source = candles->sources;
         source < candles->sources + candles->source_count; source++)
        if (!symbol || source->rows || !source->other_rows) print_source(out, source);
    say("dropped   %zu\n", candles->drop_count);
    for (size_t i = 0; i < candles->drop_count; i++) {
        const CandleDrop *drop = &candles->drops[i];
        say("          %s:%u: %s: \"%s\"\n", candles->sources[drop->source].name, drop->line,
            drop_reason_text(drop->reason), drop->value);
    }
}

// Takes the value. The lists are printed an item at a time, since they may have millions.
static bool print_value(FILE *out, const char *before, json_t *value, size_t flags) {
    say("%s", before);
    bool ok = value && json_dumpf(value, out, flags) == 0;
    json_decref(value);
    return ok;
}

static json_t *source_json(const CandleSource *source) {
    return json_pack("{ss ss? ss ss ss sI sI sI}", "name", source->name, "skipped", source->skipped,
                     "columns", source->columns, "unused_columns", source->unused, "symbol",
                     source->symbol, "rows", (json_int_t)source->rows, "other_rows",
                     (json_int_t)source->other_rows, "blank_volumes",
                     (json_int_t)source->blank_volumes);
}

static json_t *features_json(const Candles *candles) {
    json_t *list = json_array();
    for (uint32_t i = 0; i < candles->extra_names.count; i++) {
        ExtraSummary cells = candles_extra_summary(candles, i);
        json_array_append_new(
            list, json_pack("{ss sI so so}", "name", candles->extra_names.items[i].text, "empty",
                            (json_int_t)cells.empty, "min", json_of_number(cells.least), "max",
                            json_of_number(cells.most)));
    }
    return list;
}

static bool print_json(FILE *out, const Candles *candles, const char *symbol, Error *err) {
    json_t *summary =
        json_pack("{ss sI sI sI sI sI sI sb sb so ss*}", "kind", "candles", "rows",
                  (json_int_t)candles->count, "first", (json_int_t)candles->rows[0].time, "last",
                  (json_int_t)candles->rows[candles->count - 1].time, "interval",
                  (json_int_t)candles->interval, "gaps", (json_int_t)candles->gaps, "missing",
                  (json_int_t)candles->missing, "closes_only", candles->closes_only, "has_volume",
                  candles->has_volume, "features", features_json(candles), "symbol", symbol);
    bool ok = print_value(out, "{", summary, JSON_EMBED);
    say(",\n \"files\": [");
    for (size_t i = 0; ok && i < candles->source_count; i++)
        ok = print_value(out, i ? ",\n  " : "\n  ", source_json(&candles->sources[i]), 0);
    say("],\n \"dropped\": [");
    for (size_t i = 0; ok && i < candles->drop_count; i++) {
        const CandleDrop *drop = &candles->drops[i];
        json_t *item = json_pack("{ss sI ss ss}", "file", candles->sources[drop->source].name,
                                 "line", (json_int_t)drop->line, "reason",
                                 drop_reason_text(drop->reason), "value", drop->value);
        ok = print_value(out, i ? ",\n  " : "\n  ", item, 0);
    }
    say("]}\n");
    return ok || failure(err, "cannot write the report");
}

// Writes backwards from `end`, and returns the start. Most prices have few decimals, and finding
// them is many times quicker than printf.
static char *prepend_real(char *end, double value) {
    double unit = 1;
    for (int places = 0; places <= 12 && value * unit < 1e15; places++) {
        uint64_t digits = (uint64_t)llround(value * unit);
        if ((double)digits / unit == value) {
            for (int i = 0; i <= places || digits; i++, digits /= 10) {
                if (i == places && i > 0) *--end = '.';
                *--end = (char)('0' + digits % 10);
            }
            return end;
        }
        unit *= 10;
    }
    Label label = label_real(value);
    size_t length = strlen(label.text);
    return memcpy(end - length, label.text, length);
}

// A feature's key has no comma or quote. A spreadsheet would take a sign at its start for a
// formula, and the reader a second "close" for the price.
static void print_csv_header(FILE *out, const ExtraNames *names, bool with_symbol) {
    say("time,open,high,low,close,volume%s", with_symbol ? ",symbol" : "");
    for (uint32_t i = 0; i < names->count; i++) {
        ExtraName key = extra_key(names->items[i].text);
        bool clashes = strchr("+-", key.text[0]) ||
                       word_is_listed(key.text, "time open high low close volume symbol", " ");
        say(",%s%s", clashes ? "feature_" : "", key.text);
    }
    say("\n");
}

static void print_csv(FILE *out, const Candles *candles, const char *symbol) {
    for (size_t i = 0; i < candles->count && !ferror(out); i++) {
        const Candle *row = &candles->rows[i];
        const double values[] = {row->volume, row->close, row->low, row->high, row->open};
        char line[COUNT_OF(values) * sizeof(Label) + 1], *at = line + sizeof line - 1;
        *at = '\0';
        for (int j = 0; j < COUNT_OF(values); j++) {
            at = prepend_real(at, values[j]);
            *--at = ',';
        }
        say("%lld%s%s%s", (long long)row->time, at, symbol ? "," : "", symbol ? symbol : "");
        for (uint32_t j = 0; j < candles->extra_names.count; j++) {
            double cell = candles_extra(candles, i, j);
            say(",%s", isnan(cell) ? "" : label_real(cell).text);
        }
        say("\n");
    }
}

static bool describe_one(const RondoSetup *setup, const CandleOptions *options, DataFormat format,
                         bool first, Error *err) {
    const char *symbol = options->named_by_file ? options->symbol : NULL;
    Candles candles;
    if (!candles_read(&candles, setup->files, setup->file_count, options, err)) return false;
    bool ok = format != DATA_AS_JSON || print_json(stdout, &candles, symbol, err);
    if (format != DATA_AS_JSON)
        print_text(format == DATA_AS_CSV ? stderr : stdout, &candles, symbol);
    if (format == DATA_AS_CSV && first) print_csv_header(stdout, &candles.extra_names, symbol);
    if (format == DATA_AS_CSV) print_csv(stdout, &candles, symbol);
    candles_free(&candles);
    return ok;
}

// Several symbols have a report each, which JSON puts in a list.
static bool describe(const RondoSetup *setup, DataFormat format, Error *err) {
    CandleOptions options = candle_options_from(setup->values, setup->value_count);
    if (!symbols_are_several(options.symbol))
        return describe_one(setup, &options, format, true, err);
    Symbols symbols;
    if (!candles_symbols(&symbols, setup->files, setup->file_count, &options, err)) return false;
    options.named_by_file = true;
    for (uint32_t i = 0; i < symbols.count; i++) {
        if (format == DATA_AS_JSON) printf(i ? "," : "[");
        options.symbol = symbols.items[i].text;
        if (!describe_one(setup, &options, format, i == 0, err))
            return failure_in(err, "%s", options.symbol);
    }
    if (format == DATA_AS_JSON) printf("]\n");
    return true;
}

const DataKind candle_data = {.options = (const RondoOption[]){CANDLE_OPTIONS, {0}},
                              .describe = describe};
