// A seeded market of hourly candles. Its log price takes normal steps, and is drawn back towards
// its own exponential mean, which is the planted signal. Without that pull it is a martingale.
#pragma once

#include "actor/env/trading/candles/candles.h"

typedef struct {
    uint64_t seed;
    size_t count;
    double volatility; // the std of a step's noise
    double pull;       // the share of the distance from the mean that a step gives back
} Synthetic;

bool synthetic_make(Candles *candles, const Synthetic *market, Error *err);

// Starts as {.pull = the market's}.
typedef struct {
    double pull, mean;
    bool begun;
} Signal;

// Given each log close in turn, returns the expected log return of the next candle.
double signal_next(Signal *signal, double log_close);
