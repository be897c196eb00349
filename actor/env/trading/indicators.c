#include "actor/env/trading/indicators.h"

#include <math.h>

enum { RSI_CANDLES = 14 };
static const double SAR_STEP = 0.02, SAR_CAP = 0.2;

// Returns the ring's values, newest first.
static const double *remember(double *ring, size_t length, size_t seen, double value) {
    size_t at = length - 1 - seen % length;
    ring[at] = ring[at + length] = value;
    return ring + at;
}

// Summed afresh for each candle: a running sum would carry rounding errors from the whole past.
static inline double mean_of(const double *values, int count) {
    double lanes[4] = {0};
    int i = 0;
    for (; i + 4 <= count; i += 4)
        for (int lane = 0; lane < 4; lane++) lanes[lane] += values[i + lane];
    for (; i < count; i++) lanes[0] += values[i];
    return (lanes[0] + lanes[1] + (lanes[2] + lanes[3])) / count;
}

static double band_std(const double *closes, double mean) {
    double squares[BAND_CANDLES];
    for (int i = 0; i < BAND_CANDLES; i++) squares[i] = (closes[i] - mean) * (closes[i] - mean);
    return sqrt(mean_of(squares, BAND_CANDLES));
}

static double advance_rsi(IndicatorState *state, double close) {
    double change = state->seen ? close - state->last.close : 0;
    state->gain += (MAX(change, 0) - state->gain) / RSI_CANDLES;
    state->loss += (MAX(-change, 0) - state->loss) / RSI_CANDLES;
    double total = state->gain + state->loss;
    return total > 0 ? 100 * state->gain / total : 50;
}

// A falling trend is a rising one with the prices negated.
static double furthest(const Candle *candle, bool falling) {
    return falling ? -candle->low : candle->high;
}

static double hindmost(const Candle *candle, bool falling) { return -furthest(candle, !falling); }

static double advance_sar(IndicatorState *state, const Candle *candle) {
    Parabola *sar = &state->parabola;
    if (state->seen == 0) *sar = (Parabola){.extreme = candle->high, .pace = SAR_STEP};
    if (state->seen < 2) return sar->stop = candle->close;

    bool falling = sar->falling;
    sar->stop += sar->pace * (sar->extreme - sar->stop);
    if (hindmost(candle, falling) < sar->stop) {
        *sar = (Parabola){!falling, -sar->extreme, furthest(candle, !falling), SAR_STEP};
    } else {
        if (furthest(candle, falling) > sar->extreme) {
            sar->extreme = furthest(candle, falling);
            sar->pace = MIN(sar->pace + SAR_STEP, SAR_CAP);
        }
        // As in the `ta` package, the older of the two candles before has the first say.
        double older = hindmost(&state->before_last, falling);
        sar->stop = older < sar->stop ? older : MIN(sar->stop, hindmost(&state->last, falling));
    }
    return sar->falling ? -sar->stop : sar->stop;
}

Indicators indicators_add(IndicatorState *state, const Candle *candle) {
    const double *closes = remember(state->closes, LONGEST_MEAN, state->seen, candle->close);
    const double *volumes = remember(state->volumes, BAND_CANDLES, state->seen, candle->volume);
    double middle = mean_of(closes, BAND_CANDLES), width = 2 * band_std(closes, middle);
    Indicators indicators = {.mean_7 = mean_of(closes, 7),
                             .mean_25 = mean_of(closes, 25),
                             .mean_99 = mean_of(closes, LONGEST_MEAN),
                             .band_middle = middle,
                             .band_upper = middle + width,
                             .band_lower = middle - width,
                             .sar = advance_sar(state, candle),
                             .rsi = advance_rsi(state, candle->close),
                             .mean_volume = mean_of(volumes, BAND_CANDLES)};
    state->before_last = state->last;
    state->last = *candle;
    state->seen++;
    return indicators;
}

// Close to log(value / base) for near values, but within [-2, 2] even for a volume of zero.
static double relative(double value, double base) {
    double size = fabs(value) + fabs(base);
    return size > 0 && size < INFINITY ? (value - base) / size * 2 : 0;
}

void indicators_features(double features[MARKET_FEATURES], IndicatorState *state,
                         const Candle *candle) {
    double last_close = state->last.close, close = candle->close;
    Indicators now = indicators_add(state, candle);
    features[FEATURE_OPEN] = relative(candle->open, last_close);
    features[FEATURE_CLOSE] = relative(close, last_close);
    features[FEATURE_HIGH] = relative(candle->high, close);
    features[FEATURE_LOW] = relative(candle->low, close);
    features[FEATURE_VOLUME] = relative(candle->volume, now.mean_volume);
    features[FEATURE_MEAN_7] = relative(now.mean_7, close);
    features[FEATURE_MEAN_25] = relative(now.mean_25, close);
    features[FEATURE_MEAN_99] = relative(now.mean_99, close);
    features[FEATURE_BAND_MIDDLE] = relative(now.band_middle, close);
    features[FEATURE_BAND_UPPER] = relative(now.band_upper, close);
    features[FEATURE_BAND_LOWER] = relative(now.band_lower, close);
    features[FEATURE_SAR] = relative(now.sar, close);
    features[FEATURE_RSI] = now.rsi / 100;
}
