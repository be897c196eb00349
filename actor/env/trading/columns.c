#include "actor/env/trading/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "actor/env/trading/indicators.h"
#include "common/base/dmath.h"
#include "common/base/memory.h"
#include "common/base/number.h"
#include "common/base/rng.h"

const char *const column_form_names[COLUMN_FORMS] = {"value", "ratio", "change", "flag"};
const char *const column_form_texts[COLUMN_FORMS] = {"as it is", "divided by the close",
                                                     "less its value a candle before",
                                                     "as 1 where it is filled, and else 0"};

enum { MOST_SAMPLED = 20000 };

double column_next(double *last, ColumnForm form, double cell, double close) {
    double before = *last;
    if (!isnan(cell)) *last = cell;
    switch (form) {
    case FORM_RATIO: return *last / close;
    case FORM_CHANGE: return *last - before;
    case FORM_FLAG: return !isnan(cell);
    default: return *last;
    }
}

// One column over the train spans of all the symbols.
typedef struct {
    const TrainRows *symbols;
    size_t count;
    uint32_t column;
} Column;

// Goes through the rows at which a form has a value. Starts as {column, form}.
typedef struct {
    Column column;
    ColumnForm form;
    size_t symbol, row;
    double last, value, close;
} Cursor;

static bool advance(Cursor *at) {
    for (; at->symbol < at->column.count; at->symbol++, at->row = 0) {
        const TrainRows *train = &at->column.symbols[at->symbol];
        if (at->row == 0) at->last = NAN;
        while (at->row < train->end) {
            double cell = candles_extra(train->candles, at->row, at->column.column);
            at->close = train->candles->rows[at->row].close;
            at->value = column_next(&at->last, at->form, cell, at->close);
            if (at->row++ >= WARM_UP_CANDLES && !isnan(at->value)) return true;
        }
    }
    return false;
}

// Of pairs, by Welford's method. Starts as {0}.
typedef struct {
    double count, x, y, xx, xy, yy;
} Moments;

static void moments_add(Moments *sums, double x, double y) {
    double dx = x - sums->x, dy = y - sums->y;
    sums->count++;
    sums->x += dx / sums->count;
    sums->y += dy / sums->count;
    sums->xx += dx * (x - sums->x);
    sums->xy += dx * (y - sums->y);
    sums->yy += dy * (y - sums->y);
}

static Moments moments_of(Column column, ColumnForm form) {
    Moments sums = {0};
    for (Cursor at = {.column = column, .form = form}; advance(&at);)
        moments_add(&sums, at.value, 0);
    return sums;
}

// Choosing the form -------------------------------------------------------------------------------

// A random walk's variance is about a sixth of the sum of its squared steps, and in 99 cases of 100
// above a fortieth. That of a series with a usual level is a far smaller part, once it is long. A
// value that seldom changes is a state, not a walk.
static bool wanders(Column column, ColumnForm form) {
    double variances = 0, squares = 0, steps = 0, changes = 0;
    for (size_t i = 0; i < column.count; i++) {
        Moments sums = {0};
        double before = NAN;
        Cursor at = {.column = {&column.symbols[i], 1, column.column}, .form = form};
        for (; advance(&at); before = at.value) {
            moments_add(&sums, at.value, 0);
            if (isnan(before) || at.value == before) continue;
            squares += (at.value - before) * (at.value - before);
            changes++;
        }
        variances += sums.count ? sums.xx / sums.count : 0;
        steps = MAX(steps, sums.count);
    }
    return changes >= 100 && variances > squares * MAX(1.0 / 40, 50 / steps);
}

// It stays near the close, or its size grows with the close. A loose fit counts only if the price
// has moved far, since an oscillator follows the price for a while too. What is under a
// ten-thousandth of the price is in other units.
static bool follows_price(Column column) {
    Moments logs = {0};
    double distance = 0;
    for (Cursor at = {.column = column}; advance(&at);) {
        if (fabs(at.value) < 1e-200) continue;
        moments_add(&logs, dmath_log(at.close), dmath_log(fabs(at.value)));
        distance += fabs(at.value / at.close - 1);
    }
    if (distance < 0.05 * logs.count) return true;
    double least = logs.xx > 0.25 * 0.25 * logs.count ? 0.25 : 0.8; // of the correlation
    return logs.xy > 0.5 * logs.xx && logs.xy < 2.5 * logs.xx &&
           logs.xy > least * sqrt(logs.xx * logs.yy) && logs.y - logs.x > dmath_log(1e-4) &&
           (distance < 0.5 * logs.count || !wanders(column, FORM_RATIO));
}

static ColumnForm choose_form(Column column) {
    if (moments_of(column, FORM_VALUE).xx == 0) {
        Moments filled = moments_of(column, FORM_FLAG);
        return filled.x < 0.5 ? FORM_FLAG : FORM_VALUE;
    }
    if (follows_price(column)) return FORM_RATIO;
    return wanders(column, FORM_VALUE) ? FORM_CHANGE : FORM_VALUE;
}

// Centre and spread -------------------------------------------------------------------------------

static int by_value(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

// So that env.scaling stays short, and reads back exactly.
static double rounded(double value) {
    Label text;
    text_format(text.text, sizeof text.text, "%.7g", value);
    return number_read_real(&value, text.text) ? value : 0;
}

// The median, and the standard deviation of a normal distribution with the same first and last
// deciles, so that outliers do not flatten the rest. Where those deciles are equal, the mean and
// standard deviation.
static void fit_spread(ColumnScaling *scaling, Column column) {
    double *sample = NEW_ARRAY(double, MOST_SAMPLED);
    uint32_t seen = 0;
    for (Cursor at = {.column = column, .form = scaling->form}; advance(&at); seen++) {
        uint32_t place = seen < MOST_SAMPLED ? seen : rng_below(rng_mix(seen), seen + 1);
        if (place < MOST_SAMPLED) sample[place] = at.value; // reservoir sampling
    }
    size_t count = MIN(seen, (uint32_t)MOST_SAMPLED);
    qsort(sample, count, sizeof *sample, by_value);
    double centre = sample[count / 2],
           spread = (sample[count * 9 / 10] - sample[count / 10]) / 2.563;
    free(sample);
    if (spread <= 1e-12 * fabs(centre)) {
        Moments sums = moments_of(column, scaling->form);
        centre = sums.x;
        spread = sqrt(sums.xx / sums.count);
    }
    scaling->centre = rounded(centre);
    scaling->spread = spread > 1e-7 * fabs(centre) ? rounded(spread) : 0;
}

static void set_name(ColumnScaling *scaling, const char *name) {
    ExtraName key = extra_key(name);
    for (char *c = key.text; *c; c++) // a cut could split a character
        if ((uint8_t)*c >= 0x80) *c = (char)('a' + (uint8_t)*c % 26);
    text_copy(scaling->name, sizeof scaling->name, key.text);
}

bool column_has_name(const ColumnScaling *scaling, const char *name) {
    ColumnScaling named;
    set_name(&named, name);
    return text_equal(named.name, scaling->name);
}

bool column_fit(ColumnScaling *scaling, const TrainRows *symbols, size_t count, uint32_t index,
                Error *err) {
    Column column = {symbols, count, index};
    const char *name = symbols[0].candles->extra_names.items[index].text;
    if (!advance(&(Cursor){.column = column}))
        return bad_input(err,
                         "env.features: \"%s\" is empty all through the train span; leave it out, "
                         "or begin later with env.from",
                         name);
    set_name(scaling, name);
    scaling->form = choose_form(column);
    fit_spread(scaling, column);
    return true;
}
