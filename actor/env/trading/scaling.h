// Brings each market feature to a mean of 0 and a standard deviation of 1 over the training span.
#pragma once

#include "actor/env/trading/columns.h"
#include "actor/env/trading/indicators.h"
#include "common/base/buffer.h"

// A scaled feature is kept in 16 bits: up to 8 standard deviations, in steps of 1 / 4096.
enum { FEATURE_LIMIT = 8, FEATURE_UNIT = 4096 };

typedef struct {
    double means[MARKET_FEATURES], stds[MARKET_FEATURES];
    ColumnScaling columns[CANDLES_MAX_EXTRAS];
    uint32_t column_count;
} FeatureScaling;

// Over the train spans together, one of which must have candles.
bool scaling_fit(FeatureScaling *scaling, const TrainRows *symbols, size_t count, Error *err);
// Whether it was fitted on those columns of env.features, in that order.
bool scaling_has_columns(const FeatureScaling *scaling, const ExtraNames *names);

// The text of env.scaling, which reads back exactly: each feature's mean and standard deviation,
// then each column's name, form, centre and spread.
void scaling_print(Buffer *out, const FeatureScaling *scaling);
bool scaling_parse(FeatureScaling *scaling, const char *text, Error *err);

// A value that never varied in training stays 0.
static inline double scaled(double value, double mean, double std) {
    double score = std > 0 ? (value - mean) / std : 0;
    return MAX(MIN(score, FEATURE_LIMIT), -FEATURE_LIMIT);
}

void scaling_apply(int16_t out[MARKET_FEATURES], const FeatureScaling *scaling,
                   const double features[MARKET_FEATURES]);
// out[candles->count, column_count]. A column is 0 until its first value.
void scaling_apply_columns(int16_t *out, const FeatureScaling *scaling, const Candles *candles);
