#include "actor/env/trading/market.h"

#include <stdlib.h>

#include "actor/env/trading/leaks.h"
#include "actor/env/trading/market_parts.h"
#include "actor/env/trading/spans.h"
#include "common/base/memory.h"
#include "common/base/number.h"

_Static_assert(sizeof(Bar) == sizeof(Candle), "a bar is written over its candle");

static const double PRICE_LIMIT = 1e100; // so that ratios and squares of prices are finite

static bool make_candles(Market *market, const CandleOptions *options, Error *err) {
    Candles *candles = &market->candles;
    Period period;
    if (!candle_period(&period, options, err) ||
        !synthetic_make(candles, &market->settings.synthetic, err))
        return false;
    size_t first = candles_before(candles, period.from);
    size_t count = candles_before(candles, period.until) - first;
    if (count == 0)
        return bad_input(err, "env.from and env.until leave no candle: the data runs from %s to %s",
                         candle_time_label(candles->rows[0].time).text,
                         candle_time_label(candles->rows[candles->count - 1].time).text);
    memmove(candles->rows, candles->rows + first, count * sizeof(Candle));
    candles->outside = candles->count - count;
    candles->count = count;
    return true;
}

static bool check_prices(const Candles *candles, Error *err) {
    for (const Candle *candle = candles->rows; candle < candles->rows + candles->count; candle++)
        if (candle->low < 1 / PRICE_LIMIT || candle->high > PRICE_LIMIT)
            return bad_input(err, "the candle of %s has a price outside %g to %g",
                             candle_time_label(candle->time).text, 1 / PRICE_LIMIT, PRICE_LIMIT);
    return true;
}

static bool read_candles(Market *market, const RondoSetup *setup, const CandleOptions *options,
                         Error *err) {
    return candles_read(&market->candles, setup->files, setup->file_count, options, err) &&
           check_prices(&market->candles, err);
}

// Months differ in length, and a few candles may not show their interval.
static bool check_interval(const Market *task, const Market *market, Error *err) {
    int64_t first = task->candles.interval, other = market->candles.interval;
    return MIN(task->candles.count, market->candles.count) < MIN_SPAN_STEPS ||
           8 * llabs(first - other) <= first ||
           bad_input(err, "%s has candles of %s, and %s of %s; one policy takes one interval",
                     task->symbol, candle_interval_label(first).text, market->symbol,
                     candle_interval_label(other).text);
}

static bool read_symbols(Market *task, const RondoSetup *setup, CandleOptions options, Error *err) {
    Symbols symbols;
    if (!candles_symbols(&symbols, setup->files, setup->file_count, &options, err)) return false;
    task->others = NEW_ARRAY(Market, symbols.count);
    task->other_count = symbols.count - 1;
    options.named_by_file = true;
    for (uint32_t i = 0; i < symbols.count; i++) {
        Market *market = market_at(task, i);
        if (i > 0) market->settings = task->settings;
        text_copy(market->symbol, sizeof market->symbol, symbols.items[i].text);
        options.symbol = market->symbol;
        if (!read_candles(market, setup, &options, err))
            return failure_in(err, "%s", market->symbol);
        if (!check_interval(task, market, err)) return false;
    }
    return true;
}

// A trained policy brings its scaling and its symbol, and may be shown a plain export of that.
static bool check_symbol(const Market *task, const char *symbol, Error *err) {
    if (!symbol || !symbol[0] || !text_equal(task->settings.scaling, "auto")) return true;
    for (size_t i = 0; i < task->candles.source_count; i++)
        if (task->candles.sources[i].symbol[0]) return true;
    return bad_input(err,
                     "env.symbol has no effect: no column or file name says that the data is of "
                     "%.32s; check env.data, or leave env.symbol out",
                     symbol);
}

static bool find_candles(Market *task, const RondoSetup *setup, const CandleOptions *options,
                         Error *err) {
    task->is_synthetic = setup->file_count == 0;
    if (task->is_synthetic)
        return make_candles(task, options, err) && check_prices(&task->candles, err);
    if (symbols_are_several(options->symbol)) return read_symbols(task, setup, *options, err);
    return read_candles(task, setup, options, err) && check_symbol(task, options->symbol, err);
}

// Scaling -----------------------------------------------------------------------------------------

static TrainRows train_rows(const Market *market) {
    RowSpan span = market->spans[RONDO_TRAINING];
    return (TrainRows){&market->candles, span.first < span.last ? span.last + 1 : 0};
}

static bool refuse_leaks(const Market *task, Error *err) {
    for (uint32_t i = 0; i < market_count(task); i++) {
        const Market *market = market_at(task, i);
        if (!leaks_refuse(train_rows(market), err))
            return market->symbol[0] && failure_in(err, "%s", market->symbol);
    }
    return true;
}

static bool fit_scaling(Market *task, Error *err) {
    TrainRows symbols[CANDLES_MAX_SYMBOLS], longest = train_rows(task);
    for (uint32_t i = 0; i < market_count(task); i++) {
        symbols[i] = train_rows(market_at(task, i));
        if (symbols[i].end > longest.end) longest = symbols[i];
    }
    task->settings.interval = candles_interval(longest.candles->rows, longest.end);
    return scaling_fit(&task->scaling, symbols, market_count(task), err);
}

static bool refuse_columns(const FeatureScaling *scaling, Error *err) {
    Buffer names = {0};
    for (uint32_t i = 0; i < scaling->column_count; i++)
        buffer_print(&names, "%s%s", i ? "," : "", scaling->columns[i].name);
    error_set(err, EXIT_BAD_INPUT,
              "env.features must be those that the policy and env.scaling were made for, in their "
              "order: %.800s",
              scaling->column_count ? names.data : "none");
    buffer_free(&names);
    return false;
}

// A given one has been parsed.
static bool settle_scaling(Market *task, Error *err) {
    MarketSettings *settings = &task->settings;
    if (text_equal(settings->scaling, "auto") && !fit_scaling(task, err)) return false;
    if (!scaling_has_columns(&task->scaling, &task->candles.extra_names))
        return refuse_columns(&task->scaling, err);
    for (uint32_t i = 0; i < task->other_count; i++) {
        task->others[i].settings = *settings;
        task->others[i].scaling = task->scaling;
    }
    scaling_print(&task->scaling_text, &task->scaling);
    task->interval_text = label_real((double)settings->interval);
    task->fitted[0] = (RondoValue){.name = "scaling", .text = task->scaling_text.data};
    task->fitted[1] = (RondoValue){.name = "interval", .text = task->interval_text.text};
    return true;
}

// Before the bars take the candles' place.
static bool make_extras(Market *market, Error *err) {
    Candles *candles = &market->candles;
    market->extra_count = candles->extra_names.count;
    if (market->extra_count == 0) return true;
    market->extras = malloc(candles->count * market->extra_count * sizeof *market->extras);
    if (!market->extras) return failure(err, "not enough memory for env.features");
    scaling_apply_columns(market->extras, &market->scaling, candles);
    free(candles->extras);
    candles->extras = NULL;
    return true;
}

static void make_bars(Market *market) {
    Bar *bars = (Bar *)market->candles.rows;
    IndicatorState state = {0};
    if (positions_borrow(&market->settings.positions))
        market->ranges = NEW_ARRAY(BarRange, market->candles.count);
    for (size_t row = 0; row < market->candles.count; row++) {
        Candle candle = market->candles.rows[row];
        if (market->ranges) market->ranges[row] = (BarRange){candle.high, candle.low};
        double features[MARKET_FEATURES];
        indicators_features(features, &state, &candle);
        bars[row] = (Bar){.open = candle.open,
                          .close = candle.close,
                          .time_high = (int16_t)(candle.time >> 32),
                          .time_low = (uint32_t)candle.time};
        scaling_apply(bars[row].features, &market->scaling, features);
    }
    market->bars = bars;
}

// Opening -----------------------------------------------------------------------------------------

bool market_open(Market *task, const MarketSettings *settings, const RondoSetup *setup,
                 Error *err) {
    *task = (Market){.settings = *settings};
    if (!settings->seen) task->settings.seen = "";
    if (!settings->seen_before) task->settings.seen_before = "";
    if (!settings->validation_from) task->settings.validation_from = "";
    if (!settings->test_from) task->settings.test_from = "";
    CandleOptions options = candle_options_from(setup->values, setup->value_count);
    if (!find_candles(task, setup, &options, err) || !spans_cut(task, options.date_order, err))
        return false;
    for (uint32_t i = 0; i < market_count(task); i++)
        if (!market_leave_out_seen(market_at(task, i), err)) return false;
    if (!market_record_seen(task, err) || !refuse_leaks(task, err) || !settle_scaling(task, err))
        return false;
    for (uint32_t i = 0; i < market_count(task); i++) {
        Market *market = market_at(task, i);
        market_note_source(&market->source_notes, market);
        if (!make_extras(market, err)) return false;
        make_bars(market);
    }
    market_write_notes(task);
    return true;
}

void market_free(Market *task) {
    for (uint32_t i = 0; i < market_count(task); i++) {
        Market *market = market_at(task, i);
        candles_free(&market->candles);
        free(market->ranges);
        free(market->extras);
        buffer_free(&market->source_notes);
    }
    free(task->others);
    buffer_free(&task->scaling_text);
    buffer_free(&task->seen_text);
    buffer_free(&task->notes);
}
