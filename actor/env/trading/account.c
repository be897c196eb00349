#include "actor/env/trading/account.h"

static const double YEAR_SECONDS = 365.25 * 24 * 3600;

// A liquidation that leaves less than this share of the net worth is ruin. It is scored as leaving
// this much, since the log of nothing is no reward.
static const double RUIN = 0.001;

static double fill_price(Order side, const Costs *costs, double price) {
    return price * (side == ORDER_BUY ? 1 + costs->slippage : 1 - costs->slippage);
}

// All cash or all coin ----------------------------------------------------------------------------

// The general rules give the same to within rounding. These are quicker, and stored runs depend on
// their bits. Each step returns the factor by which the net worth grows.

static bool is_whole(double position) { return position == 0 || position == 1; }

static double buy_all(Fill *fill, double cash, const Prices *prices, const Costs *costs) {
    fill->side = ORDER_BUY;
    fill->price = fill_price(ORDER_BUY, costs, prices->open);
    fill->fee = cash * costs->fee;
    fill->quantity = (cash - fill->fee) / fill->price;
    return (1 - costs->fee) * prices->close / fill->price;
}

static double sell_all(Fill *fill, double worth, const Prices *prices, const Costs *costs) {
    fill->side = ORDER_SELL;
    fill->price = fill_price(ORDER_SELL, costs, prices->open);
    fill->quantity = worth / prices->last_close;
    fill->fee = fill->quantity * fill->price * costs->fee;
    return (1 - costs->fee) * fill->price / prices->last_close;
}

static double step_whole(Entry *entry, Account *account, double target, const Prices *prices,
                         const Costs *costs) {
    if (target == account->position) return prices->close / prices->last_close;
    account->position = target;
    return (target ? buy_all : sell_all)(&entry->order, account->worth, prices, costs);
}

// Any position ------------------------------------------------------------------------------------

// Amounts are for each unit of the net worth at the last close, which is `unit`.
typedef struct {
    double cash, coin, interest, unit;
    const Costs *costs;
} Holdings;

static double worth_at(const Holdings *own, double price) { return own->cash + own->coin * price; }

static void pay_interest(Holdings *own, double price, double seconds) {
    double loan = MAX(-own->cash, 0) + MAX(-own->coin, 0) * price;
    double interest = loan * own->costs->borrow_rate * seconds / YEAR_SECONDS;
    own->cash -= interest;
    own->interest += interest;
}

// Afterwards the coin, valued at `price`, is the share `target` of what the costs have left.
static Fill trade(Holdings *own, double target, double price) {
    double fee = own->costs->fee;
    bool buys = target * worth_at(own, price) > own->coin * price;
    Fill fill = {.side = buys ? ORDER_BUY : ORDER_SELL};
    fill.price = fill_price(fill.side, own->costs, price);
    double with_fee = buys ? fill.price / (1 - fee) : fill.price * (1 - fee);
    double worth = worth_at(own, with_fee) / (1 + target * (with_fee / price - 1));
    double coin = target * worth / price;
    fill.quantity = fabs(coin - own->coin) * own->unit;
    fill.fee = fill.quantity * fabs(with_fee - fill.price);
    own->coin = coin;
    own->cash = (1 - target) * worth;
    return fill;
}

// Closes the position if the price, going from `open` to `low` or `high`, takes the net worth down
// to the margin. Without a loan, the limit is no positive price.
static bool liquidate(Fill *fill, Holdings *own, double open, double low, double high) {
    if (own->coin == 0) return false;
    double limit = -own->cash / (own->coin - own->costs->margin * fabs(own->coin));
    if (own->coin > 0 ? low > limit : high < limit) return false;
    *fill = trade(own, 0, own->coin > 0 ? MIN(limit, open) : MAX(limit, open));
    return true;
}

static double step_any(Entry *entry, Account *account, double target, const Prices *prices,
                       const Costs *costs) {
    double open = prices->open, position = account->position;
    Holdings own = {1 - position, position / prices->last_close, 0, account->worth, costs};
    pay_interest(&own, prices->last_close, prices->seconds_closed);
    if (!liquidate(&entry->liquidation, &own, open, open, open)) {
        if (target != position) entry->order = trade(&own, target, open);
        pay_interest(&own, open, prices->seconds_open);
        if (own.cash < 0 || own.coin < 0)
            liquidate(&entry->liquidation, &own, open, prices->low, prices->high);
    }
    double growth = worth_at(&own, prices->close);
    account->interest += own.interest * own.unit;
    account->position = own.coin ? own.coin * prices->close / growth : 0;
    account->ruined = entry->liquidation.side && growth < RUIN;
    return account->ruined ? RUIN : growth;
}

Entry account_step(Account *account, double target, const Prices *prices, const Costs *costs) {
    Entry entry = {0};
    if (account->ruined || !position_differs(account->position, target)) target = account->position;
    if (target == 0 && account->position == 0) return entry;

    bool whole = is_whole(account->position) && is_whole(target);
    double growth = whole ? step_whole(&entry, account, target, prices, costs)
                          : step_any(&entry, account, target, prices, costs);
    entry.log_return = dmath_log(growth);
    account->worth = account->ruined ? 0 : account->worth * growth;
    account->log_return += entry.log_return;
    account->fees += entry.order.fee + entry.liquidation.fee;
    account->liquidations += entry.liquidation.side != ORDER_HOLD;
    account->trades += (entry.order.side != ORDER_HOLD) + (entry.liquidation.side != ORDER_HOLD);
    return entry;
}
