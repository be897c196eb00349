#include "common/base/json.h"
#include "tools/envs/trading/trading_backtest.h"

enum { PLOT_MAX_POINTS = 1000, PLOT_MAX_FILLS = 150 };

static void add_number(json_t *plot, const char *key, double value) {
    json_add(json_object_get(plot, key), json_of_number(value));
}

static void add_point(json_t *plot, const Bar *bar, const Account *own, const Account *held) {
    json_add(json_object_get(plot, "times"), json_integer(bar_time(bar)));
    add_number(plot, "prices", bar->close);
    add_number(plot, "worth", own->worth);
    add_number(plot, "held", held->worth);
}

static void add_fill(json_t *plot, const Bar *bar, const Entry *entry) {
    json_add(json_object_get(plot, entry->filled == ORDER_BUY ? "buys" : "sells"),
             json_pack("[Io]", (json_int_t)bar_time(bar), json_of_number(entry->price)));
}

json_t *trading_plot(const Market *market, const uint8_t *orders) {
    RowSpan span = market->spans[RONDO_TEST];
    int64_t trades = (int64_t)backtest(market, span, orders, NULL).values[RESULT_TRADES];
    int64_t row_stride = ceil_div(span.last - span.first, PLOT_MAX_POINTS - 1);
    int64_t trip_stride = MAX(ceil_div(trades, PLOT_MAX_FILLS), 1);
    json_t *plot = json_made(json_pack("{s[] s[] s[] s[] s[] s[]}", "times", "prices", "worth",
                                       "held", "buys", "sells"));
    Account own = account_open(market->settings.starts_in_coin), held = own;
    for (uint32_t row = span.first; row < span.last; row++) {
        if ((row - span.first) % row_stride == 0) add_point(plot, &market->bars[row], &own, &held);
        Prices prices = market_prices(market, row);
        Costs costs = market->settings.costs;
        Entry entry = account_step(&own, (Order)orders[row - span.first], prices, costs);
        account_step(&held, ORDER_BUY, prices, costs);
        if (entry.filled != ORDER_HOLD && (own.trades - 1) / 2 % trip_stride == 0)
            add_fill(plot, &market->bars[row + 1], &entry);
    }
    add_point(plot, &market->bars[span.last], &own, &held);
    return plot;
}
