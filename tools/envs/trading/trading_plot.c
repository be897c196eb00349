#include "common/base/json.h"
#include "tools/envs/trading/trading_backtest.h"

enum { PLOT_MAX_POINTS = 1000, PLOT_MAX_FILLS = 150 };

static void add_number(json_t *plot, const char *key, double value) {
    json_add(json_object_get(plot, key), json_of_number(value));
}

// Of the steps, every `stride`th is shown, and the last.
static bool is_shown(const Backtest *test, size_t steps) {
    size_t stride = (size_t)ceil_div((int64_t)test->count, PLOT_MAX_POINTS - 1);
    return steps % stride == 0 || steps == test->count;
}

json_t *trading_plot(const Backtest *own, const Backtest *held, int64_t start) {
    json_t *plot = json_made(json_pack("{s[I] s[f] s[f]}", "times", (json_int_t)start, "worth",
                                       (double)STARTING_WORTH, "held", (double)STARTING_WORTH));
    for (size_t i = 0; i < own->count; i++) {
        if (!is_shown(own, i + 1)) continue;
        json_add(json_object_get(plot, "times"), json_integer(own->moments[i].time));
        add_number(plot, "worth", own->moments[i].worth);
        add_number(plot, "held", held->moments[i].worth);
    }
    return plot;
}

static void add_fill(json_t *plot, const Bar *bar, const Fill *fill) {
    if (fill->side == ORDER_HOLD) return;
    json_add(json_object_get(plot, fill->side == ORDER_BUY ? "buys" : "sells"),
             json_pack("[Io]", (json_int_t)bar_time(bar), json_of_number(fill->price)));
}

void trading_plot_prices(json_t *plot, const Market *market, const Backtest *own) {
    uint32_t first = market->spans[RONDO_TEST].first;
    int64_t pair_stride = MAX(ceil_div(own->account.trades, PLOT_MAX_FILLS), 1);
    CHECK(json_object_update_new(plot, json_pack("{s[] s[] s[]}", "prices", "buys", "sells")) == 0);
    add_number(plot, "prices", market->bars[first].close);
    Account account = account_open(market->settings.start_position);
    for (size_t i = 0; i < own->count; i++) {
        const Bar *bar = &market->bars[first + i + 1];
        bool marked = account.trades / 2 % pair_stride == 0;
        Entry entry = market_step(market, &account, own->moments[i].order, first + i);
        if (is_shown(own, i + 1)) add_number(plot, "prices", bar->close);
        if (!marked) continue;
        add_fill(plot, bar, &entry.order);
        add_fill(plot, bar, &entry.liquidation);
    }
}
