// The account: cash and coin, either of which may be borrowed, and what an order costs. Training
// and reports share it. docs/trading.md gives the rules.
#pragma once

#include "common/base/dmath.h"

// The side of a fill. Without env.positions these are the actions too.
typedef enum { ORDER_HOLD, ORDER_BUY, ORDER_SELL, ORDER_KINDS } Order;

enum { STARTING_WORTH = 1000 };

// All are fractions.
typedef struct {
    double fee, slippage; // of an order's value, and of the price
    double borrow_rate;   // of a loan, for 365.25 days
    double margin;        // of the coin's value: the least net worth of an account with a loan
} Costs;

typedef struct {
    double worth;      // at the latest close
    double log_return; // stays finite where compounding takes `worth` out of range, and in ruin
    double position;   // the coin's value at that close, as a share of `worth`
    double fees, interest;
    uint32_t trades, liquidations;
    bool ruined; // a liquidation left nothing, and no order fills any more
} Account;

// An order is given at one close, filled at the next open, and valued at the next close.
typedef struct {
    double last_close, open, close;
    double high, low;                    // needed only with a loan, as are the times
    double seconds_closed, seconds_open; // before the open, and from then to the close
} Prices;

// All 0 if there was none.
typedef struct {
    Order side;
    double price, quantity, fee;
} Fill;

// What a step did.
typedef struct {
    Fill order, liquidation;
    double log_return;
} Entry;

static inline Account account_open(double position) {
    return (Account){.worth = STARTING_WORTH, .position = position};
}

static inline bool position_borrows(double position) { return position < 0 || position > 1; }

// Whether an order for `target` would trade. One within 5% of it would trade only dust.
static inline bool position_differs(double position, double target) {
    return fabs(position - target) > 0.05 * fabs(target);
}

// Trades to the position `target`. To hold, give the account's own.
Entry account_step(Account *account, double target, const Prices *prices, const Costs *costs);
