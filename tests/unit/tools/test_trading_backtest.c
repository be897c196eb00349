// The numbers in a trading report, on a market small enough to work by hand.
#include "tests/support/testing.h"
#include "tools/envs/trading/trading_backtest.h"

enum { DAY = 86400 };

static const Bar BARS[] = {{.open = 100, .close = 100},
                           {.open = 100, .close = 120, .time_low = DAY},
                           {.open = 120, .close = 90, .time_low = 2 * DAY},
                           {.open = 110, .close = 50, .time_low = 3 * DAY},
                           {.open = 50, .close = 60, .time_low = 4 * DAY}};

static const Market MARKET = {.settings = {.costs = {.fee = 0.01}},
                              .candles = {.count = COUNT_OF(BARS), .interval = DAY},
                              .bars = BARS,
                              .spans = {[RONDO_TEST] = {0, 4}}};

static Performance result_of(const Market *market, const uint8_t *orders, Buffer *csv) {
    Backtest test = backtest_open(market);
    if (csv) backtest_write_header(csv, market);
    if (orders)
        backtest_run(&test, market, market->spans[RONDO_TEST], orders, csv);
    else
        backtest_hold(&test, market, market->spans[RONDO_TEST]);
    Performance result = backtest_result(&test, 1);
    backtest_free(&test);
    return result;
}

// 9.9 coins make the net worth 1188, then 891; they sell for 1089 less 10.89.
TEST(a_round_trip) {
    const uint8_t orders[] = {ORDER_BUY, ORDER_HOLD, ORDER_SELL, ORDER_SELL};
    Buffer csv = {0};
    Performance got = result_of(&MARKET, orders, &csv);
    assert_close(got.values[RESULT_NET_WORTH], 1078.11, 1e-12);
    assert_close(got.values[RESULT_RETURN], 0.07811, 1e-12);
    assert_close(got.values[RESULT_DRAWDOWN], 0.25, 1e-12);
    assert_close(got.values[RESULT_FEES], 20.89, 1e-12);
    assert_true(got.values[RESULT_TRADES] == 2);
    // The logs of 1.188, 0.75, 1.21 and 1 have a mean of 0.018802 and a std of 0.221631.
    assert_close(got.values[RESULT_SHARPE], 0.018802 / 0.221631 * sqrt(365.25), 1e-4);
    assert_string_equal(csv.data, "time,side,price,quantity,fee,net_worth\n"
                                  "1970-01-02 00:00:00,buy,100,9.9,10,1188\n"
                                  "1970-01-04 00:00:00,sell,110,9.9,10.89,1078.11\n");
    buffer_free(&csv);
}

// The same returns, with five candles in eight days.
TEST(a_market_that_closes_has_fewer_candles_in_a_year) {
    Bar bars[COUNT_OF(BARS)];
    memcpy(bars, BARS, sizeof bars);
    bars[4].time_low = 8 * DAY;
    Market market = MARKET;
    market.bars = bars;
    const uint8_t orders[] = {ORDER_BUY, ORDER_HOLD, ORDER_SELL, ORDER_SELL};
    assert_close(result_of(&market, orders, NULL).values[RESULT_SHARPE],
                 0.018802 / 0.221631 * sqrt(365.25 / 2), 1e-4);
}

TEST(the_baselines_pay_fees) {
    uint8_t orders[COUNT_OF(BARS)];
    Performance held = result_of(&MARKET, NULL, NULL);
    assert_close(held.values[RESULT_NET_WORTH], 594, 1e-12);
    assert_close(held.values[RESULT_DRAWDOWN], 1 - 50.0 / 120, 1e-12);
    assert_close(held.values[RESULT_FEES], 10, 1e-12);
    Performance random = {0};
    for (uint64_t run = 0; run < RANDOM_RUNS; run++) {
        orders_at_random(orders, &MARKET, 1, run);
        Performance one = result_of(&MARKET, orders, NULL);
        for (int i = 0; i < RESULT_KINDS; i++) random.values[i] += one.values[i] / RANDOM_RUNS;
    }
    assert_close(random.values[RESULT_TRADES], 4.0 / 3, 0.25);
    assert_true(random.values[RESULT_FEES] > 5 * random.values[RESULT_TRADES]);
}

// 500 in coin is 5 coins. At 120 they are 6/11 of the net worth, so the same order sells 5/12.
TEST(holding_keeps_the_coin_and_ordering_again_rebalances) {
    Market market = MARKET;
    market.settings = (MarketSettings){.positions = {2, {0.5, 0}}};
    market.spans[RONDO_TEST].last = 2;
    assert_close(result_of(&market, (uint8_t[]){1, 0}, NULL).values[RESULT_NET_WORTH], 950, 1e-12);
    assert_close(result_of(&market, (uint8_t[]){1, 1}, NULL).values[RESULT_NET_WORTH], 962.5,
                 1e-12);
}

// 20 coins short leave 3,000 in cash. At 3000 / (20 × 1.25) = 120, net worth is 600 of 2,400.
TEST(a_short_is_liquidated_by_the_high) {
    BarRange ranges[] = {{100, 100}, {119, 100}};
    Bar bars[] = {BARS[0], {.open = 100, .close = 100, .time_low = DAY}};
    Market market = {.settings = {.costs = {.margin = 0.25}, .positions = {2, {0, -2}}},
                     .candles = {.count = 2, .interval = DAY},
                     .bars = bars,
                     .ranges = ranges,
                     .spans = {[RONDO_TEST] = {0, 1}}};
    assert_close(result_of(&market, (uint8_t[]){2}, NULL).values[RESULT_NET_WORTH], 1000, 1e-12);
    ranges[1].high = 150;
    Buffer csv = {0};
    assert_true(result_of(&market, (uint8_t[]){2}, &csv).values[RESULT_LIQUIDATIONS] == 1);
    assert_string_equal(csv.data, "time,side,price,quantity,fee,net_worth,position,cause\n"
                                  "1970-01-02 00:00:00,sell,100,20,0,600,0,order\n"
                                  "1970-01-02 00:00:00,buy,120,20,0,600,0,liquidation\n");
    buffer_free(&csv);
}

TEST(an_account_is_carried_from_one_span_to_the_next) {
    const uint8_t orders[] = {ORDER_BUY, ORDER_HOLD, ORDER_SELL, ORDER_BUY};
    Backtest test = backtest_open(&MARKET);
    backtest_run(&test, &MARKET, (RowSpan){0, 1}, orders, NULL);
    backtest_run(&test, &MARKET, (RowSpan){1, 4}, orders + 1, NULL);
    Performance joined = backtest_result(&test, 1), once = result_of(&MARKET, orders, NULL);
    assert_memory_equal(&joined, &once, sizeof once);
    backtest_free(&test);
}

// One is worth 1188, 891, 495 and 594. The other joins for the last day, and ends at 1188.
TEST(the_whole_has_equal_money_in_each_symbol) {
    Backtest each[] = {backtest_open(&MARKET), backtest_open(&MARKET)};
    backtest_hold(&each[0], &MARKET, (RowSpan){0, 4});
    backtest_hold(&each[1], &MARKET, (RowSpan){3, 4});
    Performance whole = backtest_result(each, 2);
    assert_close(whole.values[RESULT_NET_WORTH], 891, 1e-12);
    assert_close(whole.values[RESULT_RETURN], -0.109, 1e-12);
    assert_close(whole.values[RESULT_DRAWDOWN], 1 - 747.5 / 1094, 1e-12);
    assert_close(whole.values[RESULT_FEES], 10, 1e-12);
    assert_true(whole.values[RESULT_TRADES] == 2);
    for (int i = 0; i < 2; i++) backtest_free(&each[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_round_trip),
        cmocka_unit_test(a_market_that_closes_has_fewer_candles_in_a_year),
        cmocka_unit_test(the_baselines_pay_fees),
        cmocka_unit_test(holding_keeps_the_coin_and_ordering_again_rebalances),
        cmocka_unit_test(a_short_is_liquidated_by_the_high),
        cmocka_unit_test(an_account_is_carried_from_one_span_to_the_next),
        cmocka_unit_test(the_whole_has_equal_money_in_each_symbol),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
