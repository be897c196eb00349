// Keeps the candles that the weights or the scaling have seen out of validation and the test.
#include "actor/env/trading/market_parts.h"
#include "actor/env/trading/spans.h"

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
bool market_leave_out_seen(Market *market, Error *err) {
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
bool market_record_seen(Market *task, Error *err) {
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
