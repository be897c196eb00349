#include "actor/env/trading/trading.h"

#include <float.h>
#include <stdlib.h>

#include "actor/env/spec.h"
#include "common/base/rng.h"

enum { PREFETCH_ROWS = 2 };

typedef struct {
    const Market *market;
    RowSpan span;
    uint32_t count, episode_steps;
    Trader traders[]; // [count]
} TradingVector;

// Observing ---------------------------------------------------------------------------------------

void trading_observe(float *frame, const Market *market, uint32_t row, bool in_coin,
                     const Entry *entry) {
    double usual_return = market->scaling.stds[FEATURE_CLOSE];
    frame[SEEN_CASH] = !in_coin;
    frame[SEEN_RETURN] = (float)scaled(entry->log_return, 0, usual_return);
    frame[SEEN_BOUGHT] = entry->filled == ORDER_BUY;
    frame[SEEN_SOLD] = entry->filled == ORDER_SELL;
    frame[SEEN_COIN] = in_coin;
    const int16_t *features = market->bars[row].features;
    for (int i = 0; i < MARKET_FEATURES; i++)
        frame[ACCOUNT_VALUES + i] = (float)features[i] / FEATURE_UNIT;
}

void trading_observe_window(float *frames, const Market *market, uint32_t row, bool in_coin) {
    Account account = account_open(in_coin);
    for (uint32_t at = row + 1 - market->settings.window; at <= row; at++) {
        Entry entry = account_step(&account, ORDER_HOLD, market_prices(market, at - 1), (Costs){0});
        trading_observe(frames, market, at, in_coin, &entry);
        frames += TRADING_FRAME;
    }
}

static void report(float *metrics, const Account *account) {
    metrics[METRIC_NET_WORTH] = (float)fmin(account->worth, FLT_MAX);
    metrics[METRIC_TRADES] = (float)account->trades;
    metrics[METRIC_FEES] = (float)fmin(account->fees, FLT_MAX);
}

// Playing -----------------------------------------------------------------------------------------

static Trader trader_at(const TradingVector *self, uint32_t row, uint32_t steps) {
    return (Trader){account_open(self->market->settings.starts_in_coin), row, row + steps};
}

static void end_all_episodes(TradingVector *self) {
    for (uint32_t i = 0; i < self->count; i++)
        self->traders[i] = trader_at(self, self->span.first, 0);
}

// A test episode is the whole span.
static int create(void **vector, const void *task, uint32_t count, uint32_t purpose,
                  RondoWhy *why) {
    const Market *market = task;
    RowSpan span = market->spans[purpose];
    uint32_t steps = span.last - span.first;
    if (steps == 0)
        return refuse(why, "%s no candles to play here",
                      purpose == RONDO_TEST ? "the data has" : "env.test=1 leaves");
    TradingVector *self = malloc(sizeof(TradingVector) + count * sizeof(Trader));
    if (!self) return refuse(why, "not enough memory for %u environments", count);
    if (purpose != RONDO_TEST) steps = MIN(steps, market->settings.episode_steps);
    *self = (TradingVector){.market = market, .span = span, .count = count, .episode_steps = steps};
    end_all_episodes(self);
    *vector = self;
    return RONDO_OK;
}

static float *window_of(const TradingVector *self, const RondoStep *out, size_t index) {
    return (float *)out->frames[0] + index * self->market->settings.window * TRADING_FRAME;
}

static int reset(void *vector, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    (void)why;
    TradingVector *self = vector;
    uint32_t starts = self->span.last - self->span.first - self->episode_steps + 1;
    for (uint32_t i = 0; i < self->count; i++) {
        if (!chosen[i]) continue;
        uint32_t row =
            self->span.first + rng_below(rng_bits(seeds[i], RNG_ENVIRONMENT, 0, 0), starts);
        self->traders[i] = trader_at(self, row, self->episode_steps);
        trading_observe_window(window_of(self, out, i), self->market, row,
                               self->traders[i].account.in_coin);
        out->status[i] = RONDO_ACTS;
    }
    return RONDO_OK;
}

static void advance(TradingVector *self, uint32_t index, Order order, const RondoStep *out) {
    const Market *market = self->market;
    Trader *trader = &self->traders[index];
    Entry entry = account_step(&trader->account, order, market_prices(market, trader->row++),
                               market->settings.costs);
    // Each episode reads its own part of the bars, too many for the processor to follow unaided.
    __builtin_prefetch(&market->bars[MIN(trader->row + PREFETCH_ROWS, trader->last_row)]);
    trading_observe(window_of(self, out, index + 1) - TRADING_FRAME, market, trader->row,
                    trader->account.in_coin, &entry);
    bool over = trader->row == trader->last_row;
    out->reward[index] = (float)entry.log_return;
    out->status[index] = over ? RONDO_TRUNCATED : RONDO_ACTS;
    if (over) report(out->figures + (size_t)index * TRADING_METRICS, &trader->account);
}

static int step(void *vector, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    TradingVector *self = vector;
    for (uint32_t i = 0; i < self->count; i++) {
        if (!chosen[i]) continue;
        int32_t action = ((const int32_t *)actions)[i];
        if (self->traders[i].row == self->traders[i].last_row)
            return refuse(why, "environment %u must be reset first", i);
        if ((uint32_t)action >= ORDER_KINDS)
            return refuse(why, "action %d is not between 0 and %d", action, ORDER_KINDS - 1);
        advance(self, i, (Order)action, out);
    }
    return RONDO_OK;
}

// Saving and drawing ------------------------------------------------------------------------------

static int save(void *vector, void *state, size_t *bytes, RondoWhy *why) {
    (void)why;
    const TradingVector *self = vector;
    *bytes = self->count * sizeof(Trader);
    memcpy(state, self->traders, *bytes);
    return RONDO_OK;
}

static bool plausible(const TradingVector *self, const Trader *trader) {
    return self->span.first <= trader->row && trader->row <= trader->last_row &&
           trader->last_row <= self->span.last &&
           trader->last_row - trader->row <= self->episode_steps && trader->account.in_coin <= 1 &&
           trader->account.worth >= 0 && !(trader->account.fees < 0);
}

static int load(void *vector, const void *state, size_t bytes, RondoWhy *why) {
    TradingVector *self = vector;
    size_t wanted = self->count * sizeof(Trader);
    if (bytes != wanted)
        return refuse(why, "a saved state of %zu bytes is too %s for %u environments", bytes,
                      bytes < wanted ? "short" : "long", self->count);
    memcpy(self->traders, state, bytes);
    for (uint32_t i = 0; i < self->count; i++) {
        if (plausible(self, &self->traders[i])) continue;
        end_all_episodes(self);
        return refuse(why, "the saved state of environment %u is damaged", i);
    }
    return RONDO_OK;
}

const Trader *trading_trader(const void *vector, uint32_t index) {
    return &((const TradingVector *)vector)->traders[index];
}

void trading_metrics(float *metrics, const void *vector, uint32_t index) {
    report(metrics, &trading_trader(vector, index)->account);
}

static int draw(void *vector, uint32_t index, const RondoImage *image, RondoWhy *why) {
    const TradingVector *self = vector;
    if (index >= self->count)
        return refuse(why, "there is no environment %u among %u", index, self->count);
    trading_draw(image, self->market, &self->traders[index]);
    return RONDO_OK;
}

const RondoEnv trading_env = {
    .version = RONDO_ENV_VERSION,
    .size = sizeof(RondoEnv),
    .name = "trading",
    .summary = "hold, buy or sell one asset on price candles, paying fees",
    .options = trading_options,
    .open = trading_open,
    .close = trading_close,
    .create = create,
    .destroy = free,
    .reset = reset,
    .step = step,
    .save = save,
    .load = load,
    .draw = draw,
};
