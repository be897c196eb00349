// One asset in each episode: hold, or trade to one of the positions. The task is a Market.
#pragma once

#include "actor/env/trading/market.h"

extern const RondoEnv trading_env;

// A frame is these account values, then the market features.
enum { SEEN_CASH, SEEN_RETURN, SEEN_BOUGHT, SEEN_SOLD, SEEN_COIN, ACCOUNT_VALUES };
enum { TRADING_FRAME = ACCOUNT_VALUES + MARKET_FEATURES };

// With the columns of env.features, which come last.
static inline uint32_t trading_frame(const Market *market) {
    return TRADING_FRAME + market->extra_count;
}

enum { METRIC_NET_WORTH, METRIC_TRADES, METRIC_FEES, TRADING_METRICS };

// One episode.
typedef struct {
    Account account;
    uint32_t row, last_row; // it is over when they are equal
    uint32_t symbol;        // for market_at
} Trader;

// The frame at the close of `row`, of an account whose step to it made `entry`.
void trading_observe(float *frame, const Market *market, uint32_t row, double position,
                     const Entry *entry);

// The observation [window, TRADING_FRAME] at the close of `row`, of an account that has that
// position there, and has not traded or paid interest within the window. Every episode begins with
// one.
void trading_observe_window(float *frames, const Market *market, uint32_t row, double position);

size_t trading_state_bytes(const Market *market); // of one environment
const Trader *trading_trader(const void *vector, uint32_t index);
void trading_metrics(float *metrics, const void *vector, uint32_t index);
void trading_draw(const RondoImage *image, const Market *market, const Trader *trader);

int trading_open(void **task, RondoSpec *spec, const RondoSetup *setup, RondoWhy *why);
void trading_close(void *task);
extern const RondoOption trading_options[];
