#include "actor/env/trading/account.h"

// These two return the factor by which the net worth grows.

static double buy(Entry *entry, double cash, Prices prices, Costs costs) {
    entry->price = prices.open * (1 + costs.slippage);
    entry->fee = cash * costs.fee;
    entry->quantity = (cash - entry->fee) / entry->price;
    return (1 - costs.fee) * prices.close / entry->price;
}

static double sell(Entry *entry, double worth, Prices prices, Costs costs) {
    entry->price = prices.open * (1 - costs.slippage);
    entry->quantity = worth / prices.last_close;
    entry->fee = entry->quantity * entry->price * costs.fee;
    return (1 - costs.fee) * entry->price / prices.last_close;
}

Entry account_step(Account *account, Order order, Prices prices, Costs costs) {
    Entry entry = {.filled = order_in_effect(order, account->in_coin)};
    if (entry.filled == ORDER_HOLD && !account->in_coin) return entry;

    double growth = entry.filled == ORDER_BUY    ? buy(&entry, account->worth, prices, costs)
                    : entry.filled == ORDER_SELL ? sell(&entry, account->worth, prices, costs)
                                                 : prices.close / prices.last_close;
    entry.log_return = dmath_log(growth);
    account->worth *= growth;
    account->log_return += entry.log_return;
    account->fees += entry.fee;
    account->trades += entry.filled != ORDER_HOLD;
    account->in_coin = entry.filled != ORDER_SELL;
    return entry;
}
