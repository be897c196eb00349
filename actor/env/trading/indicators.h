// Technical indicators, and the features made of them. Candles come in one at a time, so nothing
// here can see a later one.
#pragma once

#include "actor/env/trading/candles/candles.h"

enum {
    LONGEST_MEAN = 99,
    BAND_CANDLES = 20,
    // RSI and SAR remember where they began. After this many candles RSI keeps 2e-10 of it.
    WARM_UP_CANDLES = 300,
};

typedef struct {
    double mean_7, mean_25, mean_99;
    double band_middle, band_upper, band_lower; // Bollinger's: 2 standard deviations
    double sar, rsi;                            // Wilder's
    double mean_volume;
} Indicators;

// Wilder's parabolic stop and reverse.
typedef struct {
    bool falling;
    double stop, extreme, pace;
} Parabola;

// Starts as {0}.
typedef struct {
    size_t seen;
    // Each value is written twice, so that the latest ones always lie side by side, newest first.
    double closes[2 * LONGEST_MEAN], volumes[2 * BAND_CANDLES];
    Candle last, before_last;
    double gain, loss;
    Parabola parabola;
} IndicatorState;

// The means are meaningless until they have their candles.
Indicators indicators_add(IndicatorState *state, const Candle *candle);

enum {
    FEATURE_OPEN,
    FEATURE_CLOSE,
    FEATURE_HIGH,
    FEATURE_LOW,
    FEATURE_VOLUME,
    FEATURE_MEAN_7,
    FEATURE_MEAN_25,
    FEATURE_MEAN_99,
    FEATURE_BAND_MIDDLE,
    FEATURE_BAND_UPPER,
    FEATURE_BAND_LOWER,
    FEATURE_SAR,
    FEATURE_RSI,
    MARKET_FEATURES
};

// Adds the candle, and describes it in terms that do not depend on the level of prices or volumes.
void indicators_features(double features[MARKET_FEATURES], IndicatorState *state,
                         const Candle *candle);
