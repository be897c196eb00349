#include "actor/env/trading/synthetic.h"

#include <stdlib.h>

#include "common/base/dmath.h"
#include "common/base/rng.h"

enum { FIRST_TIME = 946684800, HOUR = 3600, FIRST_PRICE = 100 }; // from 2000-01-01
static const double MEAN_WEIGHT = 0.04;

double signal_next(Signal *signal, double log_close) {
    if (!signal->begun) signal->mean = log_close;
    signal->begun = true;
    signal->mean += MEAN_WEIGHT * (log_close - signal->mean);
    return signal->pull * (signal->mean - log_close);
}

// The wicks and the volume are noise that says nothing of the future.
static Candle candle_between(double open, double close, double volatility, uint64_t key) {
    return (Candle){.open = open,
                    .high = MAX(open, close) * (1 + volatility * rng_uniform(rng_split(key, 1))),
                    .low = MIN(open, close) / (1 + volatility * rng_uniform(rng_split(key, 2))),
                    .close = close,
                    .volume = 50 + 100 * (double)rng_uniform(rng_split(key, 3))};
}

bool synthetic_make(Candles *candles, const Synthetic *market, Error *err) {
    *candles = (Candles){.rows = malloc(market->count * sizeof(Candle)),
                         .count = market->count,
                         .has_volume = true,
                         .interval = HOUR};
    if (!candles->rows) return failure(err, "not enough memory for %zu candles", market->count);
    Signal signal = {.pull = market->pull};
    double open = FIRST_PRICE, log_price = dmath_log(open), expected = 0;
    for (size_t row = 0; row < market->count; row++) {
        uint64_t key = rng_bits(market->seed, RNG_ENVIRONMENT, 0, row);
        log_price += expected + market->volatility * rng_normal(key);
        expected = signal_next(&signal, log_price);
        candles->rows[row] = candle_between(open, dmath_exp(log_price), market->volatility, key);
        candles->rows[row].time = FIRST_TIME + (int64_t)row * HOUR;
        open = candles->rows[row].close;
    }
    return true;
}
