// The account: all cash or all coin, and what an order costs. Training and reports share it.
#pragma once

#include "common/base/dmath.h"

typedef enum { ORDER_HOLD, ORDER_BUY, ORDER_SELL, ORDER_KINDS } Order;

enum { STARTING_WORTH = 1000 };

// Both are fractions: of an order's value, and of the price.
typedef struct {
    double fee, slippage;
} Costs;

// Saved as it is, so it has no padding.
typedef struct {
    double worth;      // at the latest close
    double log_return; // stays finite where compounding takes `worth` out of range
    double fees;
    uint32_t trades, in_coin;
} Account;

// An order is given at one close, filled at the next open, and valued at the next close.
typedef struct {
    double last_close, open, close;
} Prices;

// What a step did. The price, quantity and fee are 0 without a fill.
typedef struct {
    Order filled;
    double price, quantity, fee;
    double log_return;
} Entry;

static inline Account account_open(bool in_coin) {
    return (Account){.worth = STARTING_WORTH, .in_coin = in_coin};
}

// Buying without cash, or selling without coin, is holding.
static inline Order order_in_effect(Order order, bool in_coin) {
    return order == (in_coin ? ORDER_SELL : ORDER_BUY) ? order : ORDER_HOLD;
}

Entry account_step(Account *account, Order order, Prices prices, Costs costs);
