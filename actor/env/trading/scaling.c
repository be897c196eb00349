#include "actor/env/trading/scaling.h"

#include <math.h>
#include <string.h>

#include "common/base/number.h"

static const double ROUNDING_NOISE = 1e-12;

// Welford's method.
static void fit_features(FeatureScaling *scaling, const TrainRows *symbols, size_t count) {
    double features[MARKET_FEATURES], squares[MARKET_FEATURES] = {0}, fitted = 0;
    for (const TrainRows *train = symbols; train < symbols + count; train++) {
        IndicatorState state = {0};
        for (size_t row = 0; row < train->end; row++) {
            indicators_features(features, &state, &train->candles->rows[row]);
            if (row < WARM_UP_CANDLES) continue;
            double share = 1 / ++fitted;
            for (int i = 0; i < MARKET_FEATURES; i++) {
                double distance = features[i] - scaling->means[i];
                scaling->means[i] += distance * share;
                squares[i] += distance * (features[i] - scaling->means[i]);
            }
        }
    }
    for (int i = 0; i < MARKET_FEATURES; i++) {
        double std = sqrt(squares[i] / fitted);
        scaling->stds[i] = std > ROUNDING_NOISE ? std : 0;
    }
}

bool scaling_fit(FeatureScaling *scaling, const TrainRows *symbols, size_t count, Error *err) {
    *scaling = (FeatureScaling){.column_count = symbols[0].candles->extra_names.count};
    fit_features(scaling, symbols, count);
    for (uint32_t i = 0; i < scaling->column_count; i++)
        if (!column_fit(&scaling->columns[i], symbols, count, i, err)) return false;
    return true;
}

bool scaling_has_columns(const FeatureScaling *scaling, const ExtraNames *names) {
    bool same = scaling->column_count == names->count;
    for (uint32_t i = 0; same && i < names->count; i++)
        same = column_has_name(&scaling->columns[i], names->items[i].text);
    return same;
}

void scaling_print(Buffer *out, const FeatureScaling *scaling) {
    for (int i = 0; i < MARKET_FEATURES; i++)
        buffer_print(out, "%s%s,%s", i ? "," : "", label_real(scaling->means[i]).text,
                     label_real(scaling->stds[i]).text);
    for (uint32_t i = 0; i < scaling->column_count; i++) {
        const ColumnScaling *column = &scaling->columns[i];
        buffer_print(out, ",%s,%s,%.7g,%.7g", column->name, column_form_names[column->form],
                     column->centre, column->spread);
    }
}

// Takes the text up to a comma. After the last word, *text is NULL.
static bool take_word(char *word, size_t size, const char **text) {
    size_t length = *text ? strcspn(*text, ",") : size;
    if (length >= size) return false;
    text_copy(word, length + 1, *text);
    *text = (*text)[length] ? *text + length + 1 : NULL;
    return true;
}

static bool take_pair(double *centre, double *spread, const char **text) {
    char word[64];
    return take_word(word, sizeof word, text) && number_read_real(centre, word) &&
           take_word(word, sizeof word, text) && number_read_real(spread, word) && *spread >= 0;
}

static bool take_column(ColumnScaling *column, const char **text) {
    char form[16];
    if (!take_word(column->name, sizeof column->name, text) || !take_word(form, sizeof form, text))
        return false;
    for (column->form = 0; column->form < COLUMN_FORMS; column->form++)
        if (text_equal(form, column_form_names[column->form]))
            return take_pair(&column->centre, &column->spread, text);
    return false;
}

bool scaling_parse(FeatureScaling *scaling, const char *text, Error *err) {
    bool ok = true;
    for (int i = 0; ok && i < MARKET_FEATURES; i++)
        ok = take_pair(&scaling->means[i], &scaling->stds[i], &text);
    for (scaling->column_count = 0; ok && text; scaling->column_count++)
        ok = scaling->column_count < CANDLES_MAX_EXTRAS &&
             take_column(&scaling->columns[scaling->column_count], &text);
    return ok || bad_input(err,
                           "env.scaling must be auto, or a mean and a std for each of the %d "
                           "features, then a name, form, centre and spread for each of "
                           "env.features, with commas between",
                           MARKET_FEATURES);
}

static int16_t in_steps(double value, double mean, double std) {
    return (int16_t)MIN(scaled(value, mean, std) * FEATURE_UNIT, INT16_MAX);
}

void scaling_apply(int16_t out[MARKET_FEATURES], const FeatureScaling *scaling,
                   const double features[MARKET_FEATURES]) {
    for (int i = 0; i < MARKET_FEATURES; i++)
        out[i] = in_steps(features[i], scaling->means[i], scaling->stds[i]);
}

void scaling_apply_columns(int16_t *out, const FeatureScaling *scaling, const Candles *candles) {
    double last[CANDLES_MAX_EXTRAS];
    for (int i = 0; i < CANDLES_MAX_EXTRAS; i++) last[i] = NAN;
    for (size_t row = 0; row < candles->count; row++)
        for (uint32_t i = 0; i < scaling->column_count; i++) {
            const ColumnScaling *column = &scaling->columns[i];
            double value = column_next(&last[i], column->form, candles_extra(candles, row, i),
                                       candles->rows[row].close);
            *out++ = isnan(value) ? (int16_t)0 : in_steps(value, column->centre, column->spread);
        }
}
