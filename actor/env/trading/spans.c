#include "actor/env/trading/spans.h"

const char *const span_names[] = {"train", "validation", "test"};

static const int64_t FAR = (int64_t)1 << 40; // from 1970, in seconds: past any candle

static uint32_t lead_in(const Market *market) { return WARM_UP_CANDLES + market->settings.window; }

static bool keep_all_for_test(Market *market, Error *err) {
    size_t count = market->candles.count;
    if (text_equal(market->settings.scaling, "auto"))
        return bad_input(err, "env.test=1 leaves nothing to train on; it is for a trained policy");
    if (count < lead_in(market))
        return bad_input(err,
                         "%s has %zu candles, and needs %u: %d to warm up the indicators, "
                         "and env.window=%u",
                         market->symbol[0] ? market->symbol : "the data", count, lead_in(market),
                         WARM_UP_CANDLES, market->settings.window);
    market->spans[RONDO_TEST] = (RowSpan){lead_in(market) - 1, (uint32_t)count - 1};
    return true;
}

// Of all the symbols.
static int64_t count_before(const Market *task, int64_t time) {
    size_t count = 0;
    for (uint32_t i = 0; i < market_count(task); i++)
        count += candles_before(&market_at(task, i)->candles, time);
    return (int64_t)count;
}

// The latest time that leaves `count` candles before `end`.
static int64_t go_back(const Market *task, int64_t end, int64_t count) {
    int64_t most = count_before(task, end) - count, low = -FAR, high = end + 1;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(count_before(task, middle) <= most ? &low : &high) = middle;
    }
    return low;
}

// With env.test_from, the validation's share is of the candles before it, so that later ones move
// no boundary.
static bool find_starts(int64_t starts[3], const Market *task, DateOrder order, Error *err) {
    const MarketSettings *settings = &task->settings;
    int64_t *validation = &starts[RONDO_VALIDATION], *test = &starts[RONDO_TEST];
    double count = (double)count_before(task, FAR);
    if (!settings->test_from[0])
        *test = go_back(task, FAR, llround(count * settings->test_share));
    else if (candle_time_parse(test, settings->test_from, order, err))
        count = (double)count_before(task, *test);
    else
        return failure_in(err, "env.test_from");

    if (!settings->validation_from[0]) {
        *validation = go_back(task, *test, llround(count * settings->validation_share));
        return settings->test_from[0] || settings->validation_share + settings->test_share < 1 ||
               bad_input(err, "env.validation and env.test leave nothing to train on");
    }
    if (!candle_time_parse(validation, settings->validation_from, order, err))
        return failure_in(err, "env.validation_from");
    return *validation < *test ||
           bad_input(err,
                     "env.validation_from is %s, and must be before the test span, which %s "
                     "begins at %s",
                     candle_time_label(*validation).text,
                     settings->test_from[0] ? "env.test_from" : "env.test",
                     candle_time_label(*test).text);
}

static void cut_at(Market *market, const int64_t starts[3]) {
    const Candles *candles = &market->candles;
    uint32_t row = (uint32_t)MIN(lead_in(market), candles->count) - 1;
    for (int i = 0; i < COUNT_OF(market->spans); i++) {
        size_t end = i == RONDO_TEST ? candles->count : candles_before(candles, starts[i + 1]);
        market->spans[i] = (RowSpan){row, (uint32_t)MAX(end, (size_t)row + 1) - 1};
        row = market->spans[i].last;
    }
}

static bool explain_short(const Market *market, int purpose, uint32_t least,
                          const int64_t starts[3], Error *err) {
    const MarketSettings *settings = &market->settings;
    const Candles *candles = &market->candles;
    size_t before_test = candles_before(candles, starts[RONDO_TEST]);
    size_t before_validation = candles_before(candles, starts[RONDO_VALIDATION]);
    return bad_input(
        err,
        "the data is too short: of %zu candles%s%s, from %s to %s, %d warm up the "
        "indicators, env.window takes %u, env.validation%s %zu and env.test%s %zu; the %s span "
        "needs at least %u",
        candles->count, market->symbol[0] ? " of " : "", market->symbol,
        candle_time_label(candles->rows[0].time).text,
        candle_time_label(candles->rows[candles->count - 1].time).text, WARM_UP_CANDLES,
        settings->window, settings->validation_from[0] ? "_from" : "",
        before_test - before_validation, settings->test_from[0] ? "_from" : "",
        candles->count - before_test, span_names[purpose], least);
}

// One symbol with enough is enough: others may begin later, or end sooner.
static bool check_length(const Market *task, int purpose, const int64_t starts[3], Error *err) {
    uint32_t least = purpose == RONDO_TEST && task->settings.test_from[0] ? 1 : MIN_SPAN_STEPS;
    for (uint32_t i = 0; i < market_count(task); i++) {
        RowSpan span = market_at(task, i)->spans[purpose];
        if (span.last - span.first >= least) return true;
    }
    return explain_short(task, purpose, least, starts, err);
}

bool spans_cut(Market *task, DateOrder order, Error *err) {
    if (task->settings.test_share == 1) {
        for (uint32_t i = 0; i < market_count(task); i++)
            if (!keep_all_for_test(market_at(task, i), err)) return false;
        return true;
    }
    int64_t starts[3] = {0};
    if (!find_starts(starts, task, order, err)) return false;
    for (uint32_t i = 0; i < market_count(task); i++) cut_at(market_at(task, i), starts);
    for (int purpose = 0; purpose < COUNT_OF(starts); purpose++)
        if (!check_length(task, purpose, starts, err)) return false;
    return true;
}
