#include "tools/envs/trading/trading_backtest.h"

#include "common/base/rng.h"

static const double YEAR_SECONDS = 365.25 * 24 * 3600;
const char *const order_names[ORDER_KINDS] = {"hold", "buy", "sell"};

static void write_fill(Buffer *csv, const Bar *bar, const Entry *entry, const Account *account) {
    buffer_print(csv, "%s,%s,%.10g,%.10g,%.10g,%.10g\n", candle_time_label(bar_time(bar)).text,
                 order_names[entry->filled], entry->price, entry->quantity, entry->fee,
                 account->worth);
}

Performance backtest(const Market *market, RowSpan span, const uint8_t *orders, Buffer *csv) {
    Account account = account_open(market->settings.starts_in_coin);
    double peak = 0, fall = 0, squares = 0, steps = span.last - span.first;
    if (csv) buffer_print(csv, FILLS_HEADER "\n");
    for (uint32_t row = span.first; row < span.last; row++) {
        Entry entry = account_step(&account, (Order)orders[row - span.first],
                                   market_prices(market, row), market->settings.costs);
        if (csv && entry.filled != ORDER_HOLD)
            write_fill(csv, &market->bars[row + 1], &entry, &account);
        peak = MAX(peak, account.log_return);
        fall = MAX(fall, peak - account.log_return);
        squares += entry.log_return * entry.log_return;
    }
    double mean = account.log_return / steps;
    double variance = (squares - steps * mean * mean) / MAX(steps - 1, 1);
    size_t last = market->candles.count - 1; // a market that closes has fewer candles in a year
    double steps_a_year = YEAR_SECONDS * (double)last /
                          (double)(bar_time(&market->bars[last]) - bar_time(&market->bars[0]));
    return (Performance){{
        [RESULT_RETURN] = expm1(account.log_return),
        [RESULT_LOG_RETURN] = account.log_return,
        [RESULT_DRAWDOWN] = 1 - exp(-fall),
        [RESULT_SHARPE] = variance > 0 ? mean * sqrt(steps_a_year / variance) : 0,
        [RESULT_TRADES] = account.trades,
        [RESULT_FEES] = account.fees,
        [RESULT_NET_WORTH] = account.worth,
    }};
}

Performance backtest_buy_and_hold(const Market *market, uint8_t *orders) {
    RowSpan span = market->spans[RONDO_TEST];
    memset(orders, ORDER_BUY, span.last - span.first);
    return backtest(market, span, orders, NULL);
}

Performance backtest_random(const Market *market, uint8_t *orders, uint64_t seed) {
    RowSpan span = market->spans[RONDO_TEST];
    Performance mean = {0};
    for (uint64_t run = 0; run < RANDOM_RUNS; run++) {
        for (uint32_t step = 0; step < span.last - span.first; step++)
            orders[step] = (uint8_t)rng_below(rng_bits(seed, RNG_EXPLORE, run, step), ORDER_KINDS);
        Performance one = backtest(market, span, orders, NULL);
        for (int i = 0; i < RESULT_KINDS; i++) mean.values[i] += one.values[i] / RANDOM_RUNS;
    }
    return mean;
}

// The scripted policy -----------------------------------------------------------------------------

enum { THRESHOLDS = 21 };

// From 0 to the cost of one order, beyond which waiting cannot pay.
static double threshold_at(int index, Costs costs) {
    return (costs.fee + costs.slippage) * index / (THRESHOLDS - 1);
}

static Order scripted_order(double expected, double threshold) {
    return expected > threshold ? ORDER_BUY : expected < -threshold ? ORDER_SELL : ORDER_HOLD;
}

static double best_threshold(const Market *market) {
    Costs costs = market->settings.costs;
    Signal signal = {.pull = market->settings.synthetic.pull};
    double earned[THRESHOLDS] = {0};
    bool in_coin[THRESHOLDS] = {0};
    for (uint32_t row = 0; row < market->spans[RONDO_TRAINING].last; row++) {
        double expected = signal_next(&signal, dmath_log(market->bars[row].close));
        for (int i = 0; i < THRESHOLDS; i++) {
            Order order = scripted_order(expected, threshold_at(i, costs));
            bool trades = order_in_effect(order, in_coin[i]) != ORDER_HOLD;
            in_coin[i] ^= trades;
            earned[i] += in_coin[i] * expected - trades * (costs.fee + costs.slippage);
        }
    }
    int best = 0;
    for (int i = 1; i < THRESHOLDS; i++)
        if (earned[i] > earned[best]) best = i;
    return threshold_at(best, costs);
}

Performance backtest_scripted(const Market *market, uint8_t *orders) {
    RowSpan span = market->spans[RONDO_TEST];
    Signal signal = {.pull = market->settings.synthetic.pull};
    double threshold = best_threshold(market);
    for (uint32_t row = 0; row < span.last; row++) {
        double expected = signal_next(&signal, dmath_log(market->bars[row].close));
        if (row >= span.first)
            orders[row - span.first] = (uint8_t)scripted_order(expected, threshold);
    }
    return backtest(market, span, orders, NULL);
}
