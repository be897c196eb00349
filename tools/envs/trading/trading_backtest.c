#include "tools/envs/trading/trading_backtest.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "tools/chart/markup.h"

static const double YEAR_SECONDS = 365.25 * 24 * 3600;
const char *const result_keys[RESULT_KINDS] = {
    [RESULT_RETURN] = "return",
    [RESULT_LOG_RETURN] = "log_return",
    [RESULT_DRAWDOWN] = "drawdown",
    [RESULT_SHARPE] = "sharpe",
    [RESULT_TRADES] = "trades",
    [RESULT_FEES] = "fees",
    [RESULT_NET_WORTH] = "net_worth",
    [RESULT_INTEREST] = "interest",
    [RESULT_LIQUIDATIONS] = "liquidations",
};

const char *const order_names[ORDER_KINDS] = {"hold", "buy", "sell"};

Backtest backtest_open(const Market *market) {
    return (Backtest){.account = account_open(market->settings.start_position)};
}

void backtest_free(Backtest *test) {
    free(test->moments);
    *test = (Backtest){0};
}

// Fills -------------------------------------------------------------------------------------------

void backtest_write_header(Buffer *csv, const Market *market) {
    buffer_print(csv, FILLS_HEADER "%s%s\n",
                 market->settings.positions.count ? ",position,cause" : "",
                 market->symbol[0] ? ",symbol" : "");
}

static void write_fill(Buffer *csv, const Market *market, const Moment *moment, const Fill *fill,
                       const char *cause) {
    if (!csv || fill->side == ORDER_HOLD) return;
    buffer_print(csv, "%s,%s,%.10g,%.10g,%.10g,%.10g", candle_time_label(moment->time).text,
                 order_names[fill->side], fill->price, fill->quantity, fill->fee, moment->worth);
    if (market->settings.positions.count) buffer_print(csv, ",%.6g,%s", moment->position, cause);
    if (market->symbol[0]) {
        buffer_print(csv, ",");
        markup_csv_cell(csv, market->symbol);
    }
    buffer_print(csv, "\n");
}

// Playing -----------------------------------------------------------------------------------------

static void begin_span(Backtest *test, const Market *market, RowSpan span) {
    size_t room = test->count + span.last - span.first;
    test->moments = memory_resize(test->moments, MAX(room, 1) * sizeof(Moment));
    size_t last = market->candles.count - 1; // a market that closes has fewer candles in a year
    test->steps_a_year = YEAR_SECONDS * (double)last /
                         (double)(bar_time(&market->bars[last]) - bar_time(&market->bars[0]));
}

static const Moment *add_moment(Backtest *test, const Bar *bar, uint8_t order) {
    const Account *account = &test->account;
    test->moments[test->count] = (Moment){bar_time(bar), account->worth, account->log_return,
                                          (float)account->position, order};
    return &test->moments[test->count++];
}

void backtest_run(Backtest *test, const Market *market, RowSpan span, const uint8_t *orders,
                  Buffer *csv) {
    begin_span(test, market, span);
    for (uint32_t row = span.first; row < span.last; row++) {
        uint8_t order = orders[row - span.first];
        Entry entry = market_step(market, &test->account, order, row);
        const Moment *moment = add_moment(test, &market->bars[row + 1], order);
        write_fill(csv, market, moment, &entry.order, "order");
        write_fill(csv, market, moment, &entry.liquidation, "liquidation");
    }
}

void backtest_hold(Backtest *test, const Market *market, RowSpan span) {
    begin_span(test, market, span);
    for (uint32_t row = span.first; row < span.last; row++) {
        market_trade(market, &test->account, 1, row);
        add_moment(test, &market->bars[row + 1], ORDER_HOLD);
    }
}

void orders_at_random(uint8_t *orders, const Market *market, uint64_t seed, uint64_t run) {
    RowSpan span = market->spans[RONDO_TEST];
    uint32_t choices = positions_actions(&market->settings.positions);
    for (uint32_t step = 0; step < span.last - span.first; step++)
        orders[step] = (uint8_t)rng_below(rng_bits(seed, RNG_EXPLORE, run, step), choices);
}

// Several accounts --------------------------------------------------------------------------------

// The mean of the accounts, of which each has played `played` moments. Log returns are taken from
// the greatest, since net worths may be out of range.
static Moment mean_moment(const Backtest *each, const size_t *played, size_t count, int64_t time) {
    static const Moment start = {.worth = STARTING_WORTH};
    double top = -INFINITY, growth = 0, coin = 0;
    for (size_t i = 0; i < count; i++)
        top = MAX(top, played[i] ? each[i].moments[played[i] - 1].log_return : 0);
    Moment mean = {.time = time};
    for (size_t i = 0; i < count; i++) {
        const Moment *own = played[i] ? &each[i].moments[played[i] - 1] : &start;
        mean.worth += own->worth / (double)count;
        if (each[i].account.ruined && own->worth == 0) continue;
        double share = exp(own->log_return - top);
        growth += share;
        coin += share * own->position;
    }
    mean.log_return = growth ? top + log(growth / (double)count) : top;
    mean.position = growth ? (float)(coin / growth) : 0;
    return mean;
}

static bool next_time(int64_t *time, const Backtest *each, const size_t *played, size_t count) {
    *time = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        if (played[i] < each[i].count) *time = MIN(*time, each[i].moments[played[i]].time);
    return *time < INT64_MAX;
}

Backtest backtest_whole(const Backtest *each, size_t count) {
    Backtest whole = {.account = {.worth = STARTING_WORTH, .ruined = true}};
    Account *account = &whole.account;
    size_t room = 0, longest = 0;
    for (size_t i = 0; i < count; i++) {
        account->fees += each[i].account.fees / (double)count;
        account->interest += each[i].account.interest / (double)count;
        account->trades += each[i].account.trades;
        account->liquidations += each[i].account.liquidations;
        account->ruined &= each[i].account.ruined;
        room += each[i].count;
        if (each[i].count > each[longest].count) longest = i;
    }
    whole.moments = NEW_ARRAY(Moment, MAX(room, 1));
    size_t *played = NEW_ARRAY(size_t, count);
    for (int64_t time; next_time(&time, each, played, count);) {
        for (size_t i = 0; i < count; i++)
            played[i] += played[i] < each[i].count && each[i].moments[played[i]].time == time;
        Moment mean = whole.moments[whole.count++] = mean_moment(each, played, count, time);
        account->worth = mean.worth;
        account->log_return = mean.log_return;
        account->position = mean.position;
    }
    free(played);

    // The longest account's rate, with the steps that the others add within its times.
    const Backtest *lead = &each[longest];
    size_t within = 0;
    for (size_t i = 0; i < whole.count; i++)
        within += lead->moments[0].time <= whole.moments[i].time &&
                  whole.moments[i].time <= lead->moments[lead->count - 1].time;
    whole.steps_a_year = lead->steps_a_year * (double)within / (double)MAX(lead->count, 1);
    return whole;
}

// Results -----------------------------------------------------------------------------------------

static Performance result_of(const Backtest *test) {
    const Account *account = &test->account;
    double peak = 0, fall = 0, squares = 0, before = 0, steps = (double)test->count;
    for (size_t i = 0; i < test->count; i++) {
        double now = test->moments[i].log_return;
        peak = MAX(peak, now);
        fall = MAX(fall, peak - now);
        squares += (now - before) * (now - before);
        before = now;
    }
    double mean = account->log_return / steps;
    double variance = (squares - steps * mean * mean) / MAX(steps - 1, 1);
    return (Performance){{
        [RESULT_RETURN] = account->ruined ? -1 : expm1(account->log_return),
        [RESULT_LOG_RETURN] = account->log_return,
        [RESULT_DRAWDOWN] = account->ruined ? 1 : 1 - exp(-fall),
        [RESULT_SHARPE] = variance > 0 ? mean * sqrt(test->steps_a_year / variance) : 0,
        [RESULT_TRADES] = account->trades,
        [RESULT_FEES] = account->fees,
        [RESULT_NET_WORTH] = account->worth,
        [RESULT_INTEREST] = account->interest,
        [RESULT_LIQUIDATIONS] = account->liquidations,
    }};
}

Performance backtest_result(const Backtest *each, size_t count) {
    if (count == 1) return result_of(each);
    Backtest whole = backtest_whole(each, count);
    Performance result = result_of(&whole);
    backtest_free(&whole);
    return result;
}

// The scripted policy -----------------------------------------------------------------------------

enum { THRESHOLDS = 21 };

// From 0 to the cost of one order, beyond which waiting cannot pay.
static double threshold_at(int index, Costs costs) {
    return (costs.fee + costs.slippage) * index / (THRESHOLDS - 1);
}

static uint32_t scripted_action(const Positions *positions, double expected, double threshold) {
    if (fabs(expected) <= threshold) return ORDER_HOLD;
    return expected > 0 ? 1 : positions_actions(positions) - 1;
}

static double best_threshold(const Market *market) {
    const Positions *positions = &market->settings.positions;
    Costs costs = market->settings.costs;
    Signal signal = {.pull = market->settings.synthetic.pull};
    double earned[THRESHOLDS] = {0}, held[THRESHOLDS] = {0};
    for (uint32_t row = 0; row < market->spans[RONDO_TRAINING].last; row++) {
        double expected = signal_next(&signal, dmath_log(market->bars[row].close));
        for (int i = 0; i < THRESHOLDS; i++) {
            uint32_t action = scripted_action(positions, expected, threshold_at(i, costs));
            double target = positions_target(positions, action, held[i]);
            earned[i] += target * expected - fabs(target - held[i]) * (costs.fee + costs.slippage);
            held[i] = target;
        }
    }
    int best = 0;
    for (int i = 1; i < THRESHOLDS; i++)
        if (earned[i] > earned[best]) best = i;
    return threshold_at(best, costs);
}

void orders_from_signal(uint8_t *orders, const Market *market) {
    RowSpan span = market->spans[RONDO_TEST];
    Signal signal = {.pull = market->settings.synthetic.pull};
    double threshold = best_threshold(market);
    for (uint32_t row = 0; row < span.last; row++) {
        double expected = signal_next(&signal, dmath_log(market->bars[row].close));
        if (row >= span.first)
            orders[row - span.first] =
                (uint8_t)scripted_action(&market->settings.positions, expected, threshold);
    }
}
