#include "actor/env/trading/scaling.h"

#include <math.h>
#include <string.h>

#include "common/base/number.h"

static const double ROUNDING_NOISE = 1e-12;

// Welford's method.
FeatureScaling scaling_fit(const Candle *candles, size_t count) {
    Chart chart = {0};
    FeatureScaling scaling = {0};
    double features[MARKET_FEATURES], squares[MARKET_FEATURES] = {0}, fitted = 0;
    for (size_t row = 0; row < count; row++) {
        chart_features(features, &chart, &candles[row]);
        if (row < WARM_UP_CANDLES) continue;
        double share = 1 / ++fitted;
        for (int i = 0; i < MARKET_FEATURES; i++) {
            double distance = features[i] - scaling.means[i];
            scaling.means[i] += distance * share;
            squares[i] += distance * (features[i] - scaling.means[i]);
        }
    }
    for (int i = 0; i < MARKET_FEATURES; i++) {
        double std = sqrt(squares[i] / fitted);
        scaling.stds[i] = std > ROUNDING_NOISE ? std : 0;
    }
    return scaling;
}

void scaling_print(Buffer *out, const FeatureScaling *scaling) {
    for (int i = 0; i < MARKET_FEATURES; i++)
        buffer_print(out, "%s%s,%s", i ? "," : "", label_real(scaling->means[i]).text,
                     label_real(scaling->stds[i]).text);
}

// Takes a number, and the separator that must follow it.
static bool take_number(double *value, const char **text, char separator) {
    char word[64];
    size_t length = strcspn(*text, ",");
    if (length >= sizeof word || (*text)[length] != separator) return false;
    text_copy(word, length + 1, *text);
    *text += length + 1;
    return number_read_real(value, word);
}

bool scaling_parse(FeatureScaling *scaling, const char *text, Error *err) {
    for (int i = 0; i < MARKET_FEATURES; i++)
        if (!take_number(&scaling->means[i], &text, ',') ||
            !take_number(&scaling->stds[i], &text, i + 1 < MARKET_FEATURES ? ',' : '\0') ||
            scaling->stds[i] < 0)
            return bad_input(err,
                             "env.scaling must be auto, or a mean and a std for each of the "
                             "%d features, with commas between",
                             MARKET_FEATURES);
    return true;
}

void scaling_apply(int16_t out[MARKET_FEATURES], const FeatureScaling *scaling,
                   const double features[MARKET_FEATURES]) {
    for (int i = 0; i < MARKET_FEATURES; i++) {
        double steps = scaled(features[i], scaling->means[i], scaling->stds[i]) * FEATURE_UNIT;
        out[i] = (int16_t)MIN(steps, INT16_MAX);
    }
}
