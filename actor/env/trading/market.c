#include "actor/env/trading/market.h"

#include <stdlib.h>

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

static bool find_candles(Market *market, const RondoSetup *setup, const CandleOptions *options,
                         Error *err) {
    market->is_synthetic = setup->file_count == 0;
    if (market->is_synthetic) return make_candles(market, options, err);
    Candles read;
    if (!candles_read(&read, setup->files, setup->file_count, options, err)) return false;
    market->candles = read;
    return true;
}

static bool check_prices(const Candles *candles, Error *err) {
    for (const Candle *candle = candles->rows; candle < candles->rows + candles->count; candle++)
        if (candle->low < 1 / PRICE_LIMIT || candle->high > PRICE_LIMIT)
            return bad_input(err, "the candle of %s has a price outside %g to %g",
                             candle_time_label(candle->time).text, 1 / PRICE_LIMIT, PRICE_LIMIT);
    return true;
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

// A given scaling brings along what it was fitted on. New weights can as well have a new one, which
// keeps the test span clean.
static bool record_seen(Market *market, Error *err) {
    MarketSettings *settings = &market->settings;
    RowSpan validation = market->shares[RONDO_VALIDATION], test = market->shares[RONDO_TEST];
    bool trains = settings->test_share < 1;
    Seen seen = {0};
    if (!text_equal(settings->scaling, "auto") && !seen_parse(&seen, settings->seen, err))
        return failure_in(err, SEEN_KEY);
    market->refitted = trains && !settings->seen_before[0] &&
                       seen_overlaps(&seen, times_of(market, test.first + 1, test.last, USE_ANY));
    if (market->refitted) {
        settings->scaling = "auto";
        seen = (Seen){0};
    }
    bool ok = seen_parse(&seen, settings->seen_before, err);
    if (ok && trains)
        ok = seen_add(&seen, times_of(market, 0, validation.first, USE_TRAIN), err) &&
             seen_add(&seen,
                      times_of(market, validation.first + 1, validation.last, USE_VALIDATION), err);
    seen_print(&market->seen_text, &seen);
    market->fitted[2] = (RondoValue){.name = "seen", .text = market->seen_text.data};
    return ok;
}

bool market_check_test(const Market *market, Error *err) {
    RowSpan span = market->spans[RONDO_TEST], share = market->shares[RONDO_TEST];
    if (span.first < span.last) return true;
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

static bool settle_scaling(Market *market, Error *err) {
    MarketSettings *settings = &market->settings;
    if (text_equal(settings->scaling, "auto")) {
        size_t count = market->spans[RONDO_TRAINING].last + 1;
        market->scaling = scaling_fit(market->candles.rows, count);
        settings->interval = candles_interval(market->candles.rows, count);
    } else if (!scaling_parse(&market->scaling, settings->scaling, err)) {
        return false;
    }
    scaling_print(&market->scaling_text, &market->scaling);
    market->interval_text = label_real((double)settings->interval);
    market->fitted[0] = (RondoValue){.name = "scaling", .text = market->scaling_text.data};
    market->fitted[1] = (RondoValue){.name = "interval", .text = market->interval_text.text};
    return true;
}

static void make_bars(Market *market) {
    Bar *bars = (Bar *)market->candles.rows;
    Chart chart = {0};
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

static void note_source(Buffer *out, const Market *market) {
    const Candles *candles = &market->candles;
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
    for (size_t i = 0, listed = 0; i < candles->source_count && listed < 3; i++) {
        const char *unused = candles->sources[i].unused;
        if (!unused[0] || (i > 0 && text_equal(unused, candles->sources[i - 1].unused))) continue;
        buffer_print(out, "env.data: the policy does not see the columns %s\n", unused);
        listed++;
    }
    if (candles->closes_only)
        buffer_print(out, "the data has closes only, so orders fill at the next close\n");
    int64_t fitted = market->settings.interval;
    if (fitted && fitted != candles->interval)
        buffer_print(out, "warning: the policy and its scaling are for candles of %s\n",
                     candle_interval_label(fitted).text);
}

static void write_notes(Market *market) {
    note_source(&market->source_notes, market);
    Buffer *out = &market->notes;
    buffer_print(out, "%s", market->source_notes.data);
    for (int i = 0; i < COUNT_OF(market->spans); i++) {
        RowSpan span = market->spans[i];
        if (span.first == span.last) continue;
        buffer_print(out, "%s: %u candles, %s to %s\n", span_names[i], span.last - span.first,
                     candle_time_label(bar_time(&market->bars[span.first + 1])).text,
                     candle_time_label(bar_time(&market->bars[span.last])).text);
    }
    market_note_seen(out, market, RONDO_VALIDATION);
    market_note_seen(out, market, RONDO_TEST);
    if (market->refitted)
        buffer_print(out, "env.scaling is fitted anew: the given one had seen the test span\n");
    if (!text_equal(market->settings.scaling, "auto"))
        buffer_print(out, "features are scaled as env.scaling gives; env.scaling=auto fits them\n");
}

bool market_open(Market *market, const MarketSettings *settings, const RondoSetup *setup,
                 Error *err) {
    *market = (Market){.settings = *settings};
    if (!settings->seen) market->settings.seen = "";
    if (!settings->seen_before) market->settings.seen_before = "";
    if (!settings->validation_from) market->settings.validation_from = "";
    if (!settings->test_from) market->settings.test_from = "";
    CandleOptions options = candle_options_from(setup->values, setup->value_count);
    if (!find_candles(market, setup, &options, err) || !check_prices(&market->candles, err) ||
        !spans_cut(market, options.date_order, err) || !leave_out_seen(market, err) ||
        !record_seen(market, err) || !settle_scaling(market, err))
        return false;
    make_bars(market);
    write_notes(market);
    return true;
}

void market_free(Market *market) {
    candles_free(&market->candles);
    free(market->ranges);
    buffer_free(&market->scaling_text);
    buffer_free(&market->seen_text);
    buffer_free(&market->source_notes);
    buffer_free(&market->notes);
}
