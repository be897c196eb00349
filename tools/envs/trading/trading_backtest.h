// Plays a list of orders through a span of the market, with the account that training uses, and the
// simple strategies that a policy is held against. A list has an action for each step of its span.
#pragma once

#include <jansson.h>

#include "actor/env/trading/trading.h"

enum {
    RESULT_RETURN,
    RESULT_LOG_RETURN,
    RESULT_DRAWDOWN, // the deepest fall from a peak, as a share of the peak
    RESULT_SHARPE,   // of the steps' log returns, for the candles of a year; 0 if they never vary
    RESULT_TRADES,
    RESULT_FEES,
    RESULT_NET_WORTH,
    RESULT_INTEREST,
    RESULT_LIQUIDATIONS,
    RESULT_KINDS
};

typedef struct {
    double values[RESULT_KINDS];
} Performance;

extern const char *const result_keys[RESULT_KINDS]; // in JSON
extern const char *const order_names[ORDER_KINDS];

// At a candle's close.
typedef struct {
    int64_t time;
    double worth, log_return; // since the start
    float position;
    uint8_t order; // the action at the close before
} Moment;

// One account, over any number of spans in order of time.
typedef struct {
    Account account;
    Moment *moments; // [count]  one for each step
    size_t count;
    double steps_a_year;
} Backtest;

Backtest backtest_open(const Market *market);
void backtest_free(Backtest *test);

// The columns that every file of fills begins with, and the line of all that a task's fills have.
#define FILLS_HEADER "time,side,price,quantity,fee,net_worth"
void backtest_write_header(Buffer *csv, const Market *market);

// Each adds a span. The market may differ from one to the next. `csv` gets the fills, unless it
// is NULL.
void backtest_run(Backtest *test, const Market *market, RowSpan span, const uint8_t *orders,
                  Buffer *csv);
// Buys and holds, whatever env.positions is.
void backtest_hold(Backtest *test, const Market *market, RowSpan span);

// The mean of several accounts at each time that any has: equal money in each at the start, and
// none moved between them. Counts are added up. Its moments have no order.
Backtest backtest_whole(const Backtest *each, size_t count);
// Of that whole, or of one account.
Performance backtest_result(const Backtest *each, size_t count);

// These fill `orders` for the test span.
// Takes each action with the same chance. A report gives the mean of RANDOM_RUNS.
enum { RANDOM_RUNS = 20 };
void orders_at_random(uint8_t *orders, const Market *market, uint64_t seed, uint64_t run);
// For a planted market. It knows the expected return of each next candle, and takes the highest or
// lowest position when that passes a threshold, the one that would have been expected to earn most
// on the train span.
void orders_from_signal(uint8_t *orders, const Market *market);

// What a chart needs of a back-test, thinned to a fixed size: "times" from `start` on, and for each
// its net worth ("worth") and that of buy-and-hold ("held"), which has the same times.
json_t *trading_plot(const Backtest *own, const Backtest *held, int64_t start);
// Adds "prices", "buys" and "sells", for one symbol's test span. Fills are [time, price]; of too
// many, evenly spaced pairs are kept.
void trading_plot_prices(json_t *plot, const Market *market, const Backtest *own);
