#include "actor/env/trading/trading.h"

#include <float.h>
#include <stddef.h>
#include <stdlib.h>

#include "actor/env/spec.h"
#include "common/base/rng.h"

enum { PREFETCH_ROWS = 2 };

typedef struct {
    const Market *market; // the first symbol
    uint32_t count, purpose;
    uint32_t steps;   // in the spans of all the symbols
    Trader traders[]; // [count]
} TradingVector;

// Observing ---------------------------------------------------------------------------------------

void trading_observe(float *frame, const Market *market, uint32_t row, double position,
                     const Entry *entry) {
    double usual_return = market->scaling.stds[FEATURE_CLOSE];
    frame[SEEN_CASH] = (float)scaled(1 - position, 0, 1);
    frame[SEEN_RETURN] = (float)scaled(entry->log_return, 0, usual_return);
    frame[SEEN_BOUGHT] = entry->order.side == ORDER_BUY || entry->liquidation.side == ORDER_BUY;
    frame[SEEN_SOLD] = entry->order.side == ORDER_SELL || entry->liquidation.side == ORDER_SELL;
    frame[SEEN_COIN] = (float)scaled(position, 0, 1);
    market_observe(frame + ACCOUNT_VALUES, market, row);
}

// The position that the same coin and cash made at a price `ratio` times the present one. Where
// they would have been worth little or nothing, it is the most that a frame shows.
static double position_at(double position, double ratio) {
    double coin = position * ratio;
    return coin / MAX(1 - position + coin, fabs(coin) / FEATURE_LIMIT);
}

void trading_observe_window(float *frames, const Market *market, uint32_t row, double position) {
    const Bar *bars = market->bars;
    for (uint32_t at = row + 1 - market->settings.window; at <= row; at++) {
        double before = position_at(position, bars[at - 1].close / bars[row].close);
        double growth = 1 - before + before * bars[at].close / bars[at - 1].close;
        Entry entry = {.log_return = position ? dmath_log(MAX(growth, DBL_MIN)) : 0};
        trading_observe(frames, market, at, position_at(position, bars[at].close / bars[row].close),
                        &entry);
        frames += trading_frame(market);
    }
}

static void report(float *metrics, const Account *account) {
    metrics[METRIC_NET_WORTH] = (float)fmin(account->worth, FLT_MAX);
    metrics[METRIC_TRADES] = (float)account->trades;
    metrics[METRIC_FEES] = (float)fmin(account->fees, FLT_MAX);
}

// Playing -----------------------------------------------------------------------------------------

static RowSpan span_of(const TradingVector *self, uint32_t symbol) {
    return market_at(self->market, symbol)->spans[self->purpose];
}

// A test episode is the whole span.
static uint32_t episode_steps(const TradingVector *self, RowSpan span) {
    uint32_t steps = span.last - span.first;
    return self->purpose == RONDO_TEST ? steps : MIN(steps, self->market->settings.episode_steps);
}

static Trader trader_at(const TradingVector *self, uint32_t symbol, uint32_t row, uint32_t steps) {
    return (Trader){account_open(self->market->settings.start_position), row, row + steps, symbol};
}

static void end_all_episodes(TradingVector *self) {
    for (uint32_t i = 0; i < self->count; i++)
        self->traders[i] = trader_at(self, 0, span_of(self, 0).first, 0);
}

static int create(void **vector, const void *task, uint32_t count, uint32_t purpose,
                  RondoWhy *why) {
    const Market *market = task;
    uint32_t steps = 0;
    for (uint32_t symbol = 0; symbol < market_count(market); symbol++) {
        RowSpan span = market_at(market, symbol)->spans[purpose];
        steps += span.last - span.first;
    }
    if (steps == 0)
        return refuse(why, "%s no candles to play here",
                      purpose == RONDO_TEST ? "the data has" : "env.test=1 leaves");
    TradingVector *self = malloc(sizeof(TradingVector) + count * sizeof(Trader));
    if (!self) return refuse(why, "not enough memory for %u environments", count);
    *self = (TradingVector){.market = market, .count = count, .purpose = purpose, .steps = steps};
    end_all_episodes(self);
    *vector = self;
    return RONDO_OK;
}

// In proportion to the candles of its span. A test's seed names it, so that each can be played.
static uint32_t draw_symbol(const TradingVector *self, uint64_t seed) {
    uint32_t count = market_count(self->market);
    if (self->purpose == RONDO_TEST) {
        uint32_t symbol = (uint32_t)(seed % count);
        while (episode_steps(self, span_of(self, symbol)) == 0) symbol = (symbol + 1) % count;
        return symbol;
    }
    uint32_t step = rng_below(rng_bits(seed, RNG_ENVIRONMENT, 0, 1), self->steps);
    for (uint32_t symbol = 0;; symbol++) {
        RowSpan span = span_of(self, symbol);
        if (step < span.last - span.first) return symbol;
        step -= span.last - span.first;
    }
}

static Trader draw_trader(const TradingVector *self, uint64_t seed) {
    uint32_t symbol = draw_symbol(self, seed);
    RowSpan span = span_of(self, symbol);
    uint32_t steps = episode_steps(self, span), starts = span.last - span.first - steps + 1;
    uint32_t row = span.first + rng_below(rng_bits(seed, RNG_ENVIRONMENT, 0, 0), starts);
    return trader_at(self, symbol, row, steps);
}

static float *window_of(const TradingVector *self, const RondoStep *out, size_t index) {
    return (float *)out->frames[0] +
           index * self->market->settings.window * trading_frame(self->market);
}

static int reset(void *vector, const uint8_t *chosen, const uint64_t *seeds, const RondoStep *out,
                 RondoWhy *why) {
    (void)why;
    TradingVector *self = vector;
    for (uint32_t i = 0; i < self->count; i++) {
        if (!chosen[i]) continue;
        Trader *trader = &self->traders[i];
        *trader = draw_trader(self, seeds[i]);
        trading_observe_window(window_of(self, out, i), market_at(self->market, trader->symbol),
                               trader->row, trader->account.position);
        out->status[i] = RONDO_ACTS;
    }
    return RONDO_OK;
}

static void advance(TradingVector *self, uint32_t index, uint32_t action, const RondoStep *out) {
    Trader *trader = &self->traders[index];
    const Market *market = market_at(self->market, trader->symbol);
    Entry entry = market_step(market, &trader->account, action, trader->row++);
    // Each episode reads its own part of the bars, too many for the processor to follow unaided.
    __builtin_prefetch(&market->bars[MIN(trader->row + PREFETCH_ROWS, trader->last_row)]);
    trading_observe(window_of(self, out, index + 1) - trading_frame(market), market, trader->row,
                    trader->account.position, &entry);
    bool over = trader->row == trader->last_row;
    out->reward[index] = (float)entry.log_return;
    out->status[index] = over ? RONDO_TRUNCATED : RONDO_ACTS;
    if (over) report(out->figures + (size_t)index * TRADING_METRICS, &trader->account);
}

static int step(void *vector, const uint8_t *chosen, const void *actions, const RondoStep *out,
                RondoWhy *why) {
    TradingVector *self = vector;
    uint32_t choices = positions_actions(&self->market->settings.positions);
    for (uint32_t i = 0; i < self->count; i++) {
        if (!chosen[i]) continue;
        int32_t action = ((const int32_t *)actions)[i];
        if (self->traders[i].row == self->traders[i].last_row)
            return refuse(why, "environment %u must be reset first", i);
        if ((uint32_t)action >= choices)
            return refuse(why, "action %d is not between 0 and %u", action, choices - 1);
        advance(self, i, (uint32_t)action, out);
    }
    return RONDO_OK;
}

// Saving and drawing ------------------------------------------------------------------------------

// A Trader, without padding. One symbol without env.positions saves only what is before `position`,
// as 0.1.0 did.
typedef struct {
    double worth, log_return, fees;
    uint32_t trades, in_coin, row, last_row;
    double position, interest;
    uint32_t liquidations;
    uint16_t symbol, ruined;
} SavedTrader;

size_t trading_state_bytes(const Market *market) {
    bool plain = !market->settings.positions.count && market_count(market) == 1;
    return plain ? offsetof(SavedTrader, position) : sizeof(SavedTrader);
}

static int save(void *vector, void *state, size_t *bytes, RondoWhy *why) {
    (void)why;
    const TradingVector *self = vector;
    size_t each = trading_state_bytes(self->market);
    *bytes = self->count * each;
    for (uint32_t i = 0; i < self->count; i++) {
        const Trader *trader = &self->traders[i];
        const Account *account = &trader->account;
        SavedTrader saved = {account->worth,        account->log_return,      account->fees,
                             account->trades,       account->position == 1,   trader->row,
                             trader->last_row,      account->position,        account->interest,
                             account->liquidations, (uint16_t)trader->symbol, account->ruined};
        memcpy((char *)state + i * each, &saved, each);
    }
    return RONDO_OK;
}

static bool plausible(const TradingVector *self, const SavedTrader *saved) {
    if (saved->symbol >= market_count(self->market)) return false;
    RowSpan span = span_of(self, saved->symbol);
    return span.first <= saved->row && saved->row <= saved->last_row &&
           saved->last_row <= span.last &&
           saved->last_row - saved->row <= episode_steps(self, span) && saved->in_coin <= 1 &&
           saved->worth >= 0 && !(saved->fees < 0) && isfinite(saved->position) &&
           (self->market->ranges || !position_borrows(saved->position));
}

static int load(void *vector, const void *state, size_t bytes, RondoWhy *why) {
    TradingVector *self = vector;
    size_t each = trading_state_bytes(self->market), wanted = self->count * each;
    if (bytes != wanted)
        return refuse(why, "a saved state of %zu bytes is too %s for %u environments", bytes,
                      bytes < wanted ? "short" : "long", self->count);
    for (uint32_t i = 0; i < self->count; i++) {
        SavedTrader saved = {0};
        memcpy(&saved, (const char *)state + i * each, each);
        if (saved.in_coin) saved.position = 1;
        if (!plausible(self, &saved)) {
            end_all_episodes(self);
            return refuse(why, "the saved state of environment %u is damaged", i);
        }
        Account account = {saved.worth,    saved.log_return, saved.position,     saved.fees,
                           saved.interest, saved.trades,     saved.liquidations, saved.ruined};
        self->traders[i] = (Trader){account, saved.row, saved.last_row, saved.symbol};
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
    const Trader *trader = &self->traders[index];
    trading_draw(image, market_at(self->market, trader->symbol), trader);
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
