#include "actor/env/trading/market.h"

#include <stdlib.h>

#include "actor/env/trading/leaks.h"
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

static bool find_candles(Market *task, const RondoSetup *setup, const CandleOptions *options,
                         Error *err) {
    task->is_synthetic = setup->file_count == 0;
    if (task->is_synthetic)
        return make_candles(task, options, err) && check_prices(&task->candles, err);
    return symbols_are_several(options->symbol) ? read_symbols(task, setup, *options, err)
                                                : read_candles(task, setup, options, err);
}

// Seen candles ------------------------------------------------------------------------------------

// From the start of the first candle to the end of the last.
static SeenSpan times_of(const Market *market, uint32_t first, uint32_t last, SeenUse use) {
    const Candles *candles = &market->candles;
    int64_t end = candles->rows[last].time + candles->interval;
    if (last + 1 < candles->count) end = MIN(end, candles->rows[last + 1].time);
    int64_t source = market->is_synthetic ? (int64_t)market->settings.synthetic.seed : SOURCE_FILES;
    return (SeenSpan){candles->rows[first].time, end, source, use};
}

// Returns the latest run of the span's candles that were not seen in that use; it may be empty.
static RowSpan find_unseen(Market *market, int purpose, SeenUse use) {
    RowSpan share = market->shares[purpose], unseen = {share.first, share.first};
    for (uint32_t row = share.first + 1; row <= share.last; row++) {
        if (seen_overlaps(&market->seen_before, times_of(market, row, row, use)))
            market->seen_counts[purpose]++;
        else
            unseen = (RowSpan){unseen.last == row - 1 ? unseen.first : row - 1, row};
    }
    return unseen;
}

// Candles that picked an earlier policy may pick again, but are no test.
static bool leave_out_seen(Market *market, Error *err) {
    if (!seen_parse(&market->seen_before, market->settings.seen_before, err))
        return failure_in(err, SEEN_BEFORE_KEY);
    memcpy(market->shares, market->spans, sizeof market->shares);
    RowSpan validation = find_unseen(market, RONDO_VALIDATION, USE_TRAIN);
    RowSpan test = find_unseen(market, RONDO_TEST, USE_ANY);
    if (validation.last - validation.first >= MIN_SPAN_STEPS)
        market->spans[RONDO_VALIDATION] = validation;
    if (!market->settings.in_sample) market->spans[RONDO_TEST] = test;
    return true;
}

// Of all the symbols; from is past to if none has candles there. Training reads the warm-up too.
static SeenSpan times_of_share(const Market *task, int purpose, SeenUse use) {
    SeenSpan all = {INT64_MAX, INT64_MIN, SOURCE_FILES, use};
    for (uint32_t i = 0; i < market_count(task); i++) {
        const Market *market = market_at(task, i);
        RowSpan share = market->shares[purpose];
        if (share.first == share.last) continue;
        SeenSpan one =
            times_of(market, purpose == RONDO_TRAINING ? 0 : share.first + 1, share.last, use);
        all = (SeenSpan){MIN(all.from, one.from), MAX(all.to, one.to), one.source, use};
    }
    return all;
}

// New weights can as well have a new scaling, which keeps the test span clean.
static const char *reason_to_refit(const Market *task, const Seen *by_scaling) {
    const MarketSettings *settings = &task->settings;
    if (settings->test_share == 1 || settings->seen_before[0] ||
        text_equal(settings->scaling, "auto"))
        return NULL;
    if (seen_overlaps(by_scaling, times_of_share(task, RONDO_TEST, USE_ANY)))
        return "had seen the test span";
    return scaling_has_columns(&task->scaling, &task->candles.extra_names)
               ? NULL
               : "was for other env.features";
}

// A given scaling brings along what it was fitted on.
static bool record_seen(Market *task, Error *err) {
    MarketSettings *settings = &task->settings;
    Seen seen = {0};
    if (!text_equal(settings->scaling, "auto")) {
        if (!scaling_parse(&task->scaling, settings->scaling, err)) return false;
        if (!seen_parse(&seen, settings->seen, err)) return failure_in(err, SEEN_KEY);
    }
    task->refitted = reason_to_refit(task, &seen);
    if (task->refitted) {
        settings->scaling = "auto";
        seen = (Seen){0};
    }
    bool ok = seen_parse(&seen, settings->seen_before, err);
    if (ok && settings->test_share < 1)
        ok = seen_add(&seen, times_of_share(task, RONDO_TRAINING, USE_TRAIN), err) &&
             seen_add(&seen, times_of_share(task, RONDO_VALIDATION, USE_VALIDATION), err);
    seen_print(&task->seen_text, &seen);
    task->fitted[2] = (RondoValue){.name = "seen", .text = task->seen_text.data};
    return ok;
}

bool market_check_test(const Market *task, Error *err) {
    const Market *market = task;
    for (uint32_t i = 0; i < market_count(task); i++) {
        const Market *each = market_at(task, i);
        if (each->spans[RONDO_TEST].first < each->spans[RONDO_TEST].last) return true;
        if (each->seen_counts[RONDO_TEST]) market = each;
    }
    RowSpan share = market->shares[RONDO_TEST];
    if (share.first == share.last)
        return bad_input(err, "the data is too short: no candle is left after the first window");
    return bad_input(err,
                     "no candle is left to test on: the policy has already seen the times of all "
                     "%u, from %s to %s, in training or validation. Give later candles, or play "
                     "these as no test with env.in_sample=true",
                     share.last - share.first,
                     candle_time_label(bar_time(&market->bars[share.first + 1])).text,
                     candle_time_label(bar_time(&market->bars[share.last])).text);
}

void market_note_seen(Buffer *out, const Market *market, int purpose) {
    RowSpan span = market->spans[purpose], share = market->shares[purpose];
    uint32_t all = share.last - share.first, left_out = all - (span.last - span.first);
    const char *name = span_names[purpose];
    const char *how = purpose == RONDO_TEST ? "has already seen" : "was trained on";
    if (market->symbol[0] && market->seen_counts[purpose])
        buffer_print(out, "%s: ", market->symbol);
    if (left_out)
        buffer_print(out, "%u of the %u %s candles are left out: the policy %s those times%s\n",
                     left_out, all, name, how,
                     left_out > market->seen_counts[purpose] ? ", or later ones" : "");
    else if (market->seen_counts[purpose])
        buffer_print(out, "%s is in-sample: the policy %s the times of %u of its %u candles\n",
                     purpose == RONDO_TEST ? "this score" : "validation", how,
                     market->seen_counts[purpose], all);
    if (purpose == RONDO_TEST && market->seen_before.unknown)
        buffer_print(out, "warning: what the policy has seen is unknown, and may overlap these "
                          "candles: it comes from Rondo 0.1.0, and its run was not found\n");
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
    IndicatorState chart = {0};
    if (positions_borrow(&market->settings.positions))
        market->ranges = NEW_ARRAY(BarRange, market->candles.count);
    for (size_t row = 0; row < market->candles.count; row++) {
        Candle candle = market->candles.rows[row];
        if (market->ranges) market->ranges[row] = (BarRange){candle.high, candle.low};
        double features[MARKET_FEATURES];
        chart_features(features, &chart, &candle);
        bars[row] = (Bar){.open = candle.open,
                          .close = candle.close,
                          .time_high = (int16_t)(candle.time >> 32),
                          .time_low = (uint32_t)candle.time};
        scaling_apply(bars[row].features, &market->scaling, features);
    }
    market->bars = bars;
}

// Notes -------------------------------------------------------------------------------------------

// Empty cells at the start are an indicator's warm-up, and need no word.
static void note_empty_cells(Buffer *out, const Market *market, uint32_t column) {
    const Candles *candles = &market->candles;
    const char *name = candles->extra_names.items[column].text;
    if (market->scaling.columns[column].form == FORM_FLAG) return;
    ExtraSummary cells = candles_extra_summary(candles, column);
    size_t early = MAX(cells.first, (size_t)WARM_UP_CANDLES) - WARM_UP_CANDLES;
    if (early)
        buffer_print(out,
                     "env.features: %s is empty for %zu candles after the warm-up, and is taken at "
                     "its centre\n",
                     name, early);
    if (cells.empty > cells.first)
        buffer_print(out, "env.features: %s repeats its last value in %zu empty cell%s%s\n", name,
                     cells.empty - cells.first, cells.empty - cells.first == 1 ? "" : "s",
                     isnan(candles_extra(candles, candles->count - 1, column))
                         ? ", the newest among them"
                         : "");
}

static void note_source(Buffer *out, const Market *market) {
    const Candles *candles = &market->candles;
    if (market->symbol[0]) buffer_print(out, "%s:\n", market->symbol);
    if (candles->outside)
        buffer_print(out, "env.from and env.until leave out %zu rows\n", candles->outside);
    if (market->is_synthetic) {
        buffer_print(out, "no env.data: a synthetic market of %zu candles, %s\n", candles->count,
                     market->settings.synthetic.pull > 0 ? "with a planted signal"
                                                         : "a random walk");
        return;
    }
    buffer_print(out, "env.data: %zu candles of %s read, %zu row%s dropped, %zu gap%s%s\n",
                 candles->count, candle_interval_label(candles->interval).text, candles->drop_count,
                 candles->drop_count == 1 ? "" : "s", candles->gaps, candles->gaps == 1 ? "" : "s",
                 candles->drop_count ? "; rondo data lists them" : "");
    const char *last = "";
    for (size_t i = 0, listed = 0; i < candles->source_count && listed < 3; i++) {
        const char *unused = candles->sources[i].unused;
        if (!unused[0] || !candles->sources[i].rows || text_equal(unused, last)) continue;
        last = unused;
        buffer_print(out, "env.data: the policy does not see the columns %s\n", unused);
        listed++;
    }
    for (uint32_t i = 0; i < candles->extra_names.count; i++) note_empty_cells(out, market, i);
    if (candles->closes_only)
        buffer_print(out, "the data has closes only, so orders fill at the next close\n");
    int64_t fitted = market->settings.interval;
    if (fitted && fitted != candles->interval)
        buffer_print(out, "warning: the policy and its scaling are for candles of %s\n",
                     candle_interval_label(fitted).text);
}

static void note_spans(Buffer *out, const Market *market) {
    for (int i = 0; i < COUNT_OF(market->spans); i++) {
        RowSpan span = market->spans[i];
        if (span.first < span.last)
            buffer_print(out, "%s: %u candles, %s to %s\n", span_names[i], span.last - span.first,
                         candle_time_label(bar_time(&market->bars[span.first + 1])).text,
                         candle_time_label(bar_time(&market->bars[span.last])).text);
        else if (market->symbol[0] && market->settings.test_share < 1)
            buffer_print(out, "%s: no candles\n", span_names[i]);
    }
    market_note_seen(out, market, RONDO_VALIDATION);
    market_note_seen(out, market, RONDO_TEST);
}

static void note_forms(Buffer *out, const Market *task) {
    for (uint32_t i = 0; i < task->extra_count; i++) {
        const ColumnScaling *column = &task->scaling.columns[i];
        const char *name = task->candles.extra_names.items[i].text;
        if (column->spread > 0)
            buffer_print(out, "env.features: the policy sees %s %s\n", name,
                         column_form_texts[column->form]);
        else
            buffer_print(out, "env.features: %s, %s, never varied in training, and stays 0\n", name,
                         column_form_texts[column->form]);
    }
}

static void write_notes(Market *task) {
    Buffer *out = &task->notes;
    for (uint32_t i = 0; i < market_count(task); i++) {
        buffer_print(out, "%s", market_at(task, i)->source_notes.data);
        note_spans(out, market_at(task, i));
    }
    note_forms(out, task);
    if (task->refitted)
        buffer_print(out, "env.scaling is fitted anew: the given one %s\n", task->refitted);
    if (!text_equal(task->settings.scaling, "auto"))
        buffer_print(out, "features are scaled as env.scaling gives; env.scaling=auto fits them\n");
}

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
        if (!leave_out_seen(market_at(task, i), err)) return false;
    if (!record_seen(task, err) || !refuse_leaks(task, err) || !settle_scaling(task, err))
        return false;
    for (uint32_t i = 0; i < market_count(task); i++) {
        Market *market = market_at(task, i);
        note_source(&market->source_notes, market);
        if (!make_extras(market, err)) return false;
        make_bars(market);
    }
    write_notes(task);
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
