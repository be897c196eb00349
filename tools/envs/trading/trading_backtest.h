// Plays a list of orders through a span of the market, with the account that training uses, and the
// simple strategies that a policy is held against. A list has an Order for each step of its span.
#pragma once

#include <jansson.h>

#include "actor/env/trading/trading.h"

typedef enum {
    RESULT_RETURN,
    RESULT_LOG_RETURN,
    RESULT_DRAWDOWN, // the deepest fall from a peak, as a share of the peak
    RESULT_SHARPE,   // of the steps' log returns, for the candles of a year; 0 if they never vary
    RESULT_TRADES,
    RESULT_FEES,
    RESULT_NET_WORTH,
    RESULT_KINDS
} ResultKind;

typedef struct {
    double values[RESULT_KINDS];
} Performance;

extern const char *const order_names[ORDER_KINDS];

#define FILLS_HEADER "time,side,price,quantity,fee,net_worth"

// Appends the fills to `csv`, under a header, unless it is NULL.
Performance backtest(const Market *market, RowSpan span, const uint8_t *orders, Buffer *csv);

// Each plays the test span. `orders` is their workspace, with room for every candle.
Performance backtest_buy_and_hold(const Market *market, uint8_t *orders);
// The mean of RANDOM_RUNS runs that take each action with the same chance.
enum { RANDOM_RUNS = 20 };
Performance backtest_random(const Market *market, uint8_t *orders, uint64_t seed);
// For a planted market. It knows the expected return of each next candle, and trades when that
// passes a threshold, the one that would have been expected to earn most on the train span.
Performance backtest_scripted(const Market *market, uint8_t *orders);

// What a chart needs of a list of orders on the test span, thinned to a fixed size:
// "times", and for each its "prices" and the net worth of the orders ("worth") and of buy-and-hold
// ("held"). "buys" and "sells" are [time, price]; of too many, evenly spaced round trips are kept.
json_t *trading_plot(const Market *market, const uint8_t *orders);
