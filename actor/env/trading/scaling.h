// Brings each market feature to a mean of 0 and a standard deviation of 1 over the training span.
#pragma once

#include "actor/env/trading/indicators.h"
#include "common/base/buffer.h"

// A scaled feature is kept in 16 bits: up to 8 standard deviations, in steps of 1 / 4096.
enum { FEATURE_LIMIT = 8, FEATURE_UNIT = 4096 };

typedef struct {
    double means[MARKET_FEATURES], stds[MARKET_FEATURES];
} FeatureScaling;

// Over the candles that follow the warm-up, of which there must be some.
FeatureScaling scaling_fit(const Candle *candles, size_t count);

// The text of env.scaling: each feature's mean and standard deviation, which read back exactly.
void scaling_print(Buffer *out, const FeatureScaling *scaling);
bool scaling_parse(FeatureScaling *scaling, const char *text, Error *err);

// A value that never varied in training stays 0.
static inline double scaled(double value, double mean, double std) {
    double score = std > 0 ? (value - mean) / std : 0;
    return MAX(MIN(score, FEATURE_LIMIT), -FEATURE_LIMIT);
}

void scaling_apply(int16_t out[MARKET_FEATURES], const FeatureScaling *scaling,
                   const double features[MARKET_FEATURES]);
