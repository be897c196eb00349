// The task of the trading environment: candles made ready for play, and split in time.
#pragma once

#include "actor/env/trading/positions.h"
#include "actor/env/trading/scaling.h"
#include "actor/env/trading/synthetic.h"
#include "common/config/seen.h"

// All that a step needs of a candle. It takes the candle's place in memory, so ten years of minutes
// are held only once.
typedef struct {
    double open, close;
    int16_t features[MARKET_FEATURES];
    int16_t time_high;
    uint32_t time_low;
} __attribute__((may_alias)) Bar;

static inline int64_t bar_time(const Bar *bar) {
    return bar->time_high * ((int64_t)1 << 32) + bar->time_low;
}

typedef struct {
    double high, low;
} BarRange;

// Orders are given at the closes of the rows from `first` to `last` - 1. So a span's returns come
// from the rows after `first`, which is the last row of the span before.
typedef struct {
    uint32_t first, last;
} RowSpan;

typedef struct {
    Costs costs;
    uint32_t window, episode_steps;
    Positions positions;
    double start_position;
    double validation_share, test_share;
    const char *validation_from, *test_from; // dates in place of the shares; may be NULL or ""
    const char *scaling;                     // "auto", or as scaling_print wrote it
    int64_t interval;        // of the candles that a given scaling was fitted on; 0 if unknown
    const char *seen;        // by a given scaling; may be NULL
    const char *seen_before; // by the weights that play; may be NULL
    bool in_sample;          // the test span keeps the candles that they have seen
    Synthetic synthetic;     // used if there are no files
} MarketSettings;

// One symbol. The task is the first, and owns the others, which have its settings and scaling.
typedef struct Market {
    MarketSettings settings;
    char symbol[32];       // "" unless env.symbol asks for several
    struct Market *others; // [other_count]
    uint32_t other_count;
    bool is_synthetic;
    Candles candles;  // for what it says of the data; its rows have become `bars`
    const Bar *bars;  // [candles.count]
    BarRange *ranges; // [candles.count] if a position can be liquidated, else NULL
    int16_t *extras;  // [candles.count, extra_count]  the columns of env.features, scaled
    uint32_t extra_count;
    RowSpan spans[3]; // by purpose; the test span may be empty, and any of one symbol among several
    RowSpan shares[3]; // the same, before seen candles were left out
    uint32_t
        seen_counts[3]; // of each share: candles that the weights have seen, so far as it matters
    Seen seen_before;
    const char *refitted; // why a given scaling was not used, or NULL
    FeatureScaling scaling;
    Buffer scaling_text, seen_text, source_notes, notes;
    Label interval_text;
    RondoValue fitted[3]; // env.scaling, env.interval and env.seen
} Market;

// Free the market whether or not this succeeds.
bool market_open(Market *task, const MarketSettings *settings, const RondoSetup *setup, Error *err);
void market_free(Market *task);

static inline uint32_t market_count(const Market *task) { return 1 + task->other_count; }

static inline Market *market_at(const Market *task, uint32_t index) {
    return index ? &task->others[index - 1] : (Market *)task;
}

// Writes MARKET_FEATURES + extra_count values.
static inline void market_observe(float *out, const Market *market, size_t row) {
    const int16_t *features = market->bars[row].features;
    for (int i = 0; i < MARKET_FEATURES; i++) *out++ = (float)features[i] / FEATURE_UNIT;
    for (uint32_t i = 0; i < market->extra_count; i++)
        *out++ = (float)market->extras[row * market->extra_count + i] / FEATURE_UNIT;
}

// Bad input, with the cause, if no symbol's test span has a candle to play.
bool market_check_test(const Market *task, Error *err);
// Lines on the candles of a span that the weights have seen, or may have. Often there are none.
void market_note_seen(Buffer *out, const Market *market, int purpose);

// For an order given at the close of `row`. A candle lasts one interval, and the market is closed
// for the rest of the time to the next. With closes only, the "open" is at the end of that time.
static inline Prices market_prices(const Market *market, size_t row) {
    const Bar *bar = &market->bars[row];
    Prices prices = {.last_close = bar[0].close, .open = bar[1].open, .close = bar[1].close};
    if (!market->ranges) return prices;
    int64_t seconds = bar_time(&bar[1]) - bar_time(&bar[0]);
    int64_t open = market->candles.closes_only ? 0 : MIN(seconds, market->candles.interval);
    prices.high = market->ranges[row + 1].high;
    prices.low = market->ranges[row + 1].low;
    prices.seconds_closed = (double)(seconds - open);
    prices.seconds_open = (double)open;
    return prices;
}

// Takes the account from the close of `row` to the next, trading to the position `target`.
static inline Entry market_trade(const Market *market, Account *account, double target,
                                 size_t row) {
    Prices prices = market_prices(market, row);
    return account_step(account, target, &prices, &market->settings.costs);
}

// The same, for a policy's action.
static inline Entry market_step(const Market *market, Account *account, uint32_t action,
                                size_t row) {
    double target = positions_target(&market->settings.positions, action, account->position);
    return market_trade(market, account, target, row);
}
