// The metrics of a trading report, on a market small enough to work by hand.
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

// 9.9 coins make the net worth 1188, then 891; they sell for 1089 less 10.89.
TEST(a_round_trip) {
    const uint8_t orders[] = {ORDER_BUY, ORDER_HOLD, ORDER_SELL, ORDER_SELL};
    Buffer csv = {0};
    Performance got = backtest(&MARKET, MARKET.spans[RONDO_TEST], orders, &csv);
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
    assert_close(backtest(&market, market.spans[RONDO_TEST], orders, NULL).values[RESULT_SHARPE],
                 0.018802 / 0.221631 * sqrt(365.25 / 2), 1e-4);
}

TEST(the_baselines_pay_fees) {
    uint8_t orders[COUNT_OF(BARS)];
    Performance held = backtest_buy_and_hold(&MARKET, orders);
    assert_close(held.values[RESULT_NET_WORTH], 594, 1e-12);
    assert_close(held.values[RESULT_DRAWDOWN], 1 - 50.0 / 120, 1e-12);
    assert_close(held.values[RESULT_FEES], 10, 1e-12);
    Performance random = backtest_random(&MARKET, orders, 1);
    assert_close(random.values[RESULT_TRADES], 4.0 / 3, 0.25);
    assert_true(random.values[RESULT_FEES] > 5 * random.values[RESULT_TRADES]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_round_trip),
        cmocka_unit_test(a_market_that_closes_has_fewer_candles_in_a_year),
        cmocka_unit_test(the_baselines_pay_fees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
