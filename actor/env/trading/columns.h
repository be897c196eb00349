// Makes inputs of the file's own columns, those of env.features. A column's form, centre and spread
// are fitted on the train span.
#pragma once

#include "actor/env/trading/candles/candles.h"

typedef enum {
    FORM_VALUE,  // as it is
    FORM_RATIO,  // over the close: it is in units of the price, as a moving average or an ATR
    FORM_CHANGE, // less the value before: it wanders without bound, as a running sum does
    FORM_FLAG,   // 1 where it has a value, and 0 where it is empty
    COLUMN_FORMS
} ColumnForm;

extern const char *const column_form_names[COLUMN_FORMS];
extern const char *const column_form_texts[COLUMN_FORMS]; // to follow a column's name

typedef struct {
    char name[17]; // the start of its extra_key
    ColumnForm form;
    double centre, spread; // a spread of 0 keeps the input at 0
} ColumnScaling;

// The train span of one symbol: the rows from WARM_UP_CANDLES up to `end`. It may be empty.
typedef struct {
    const Candles *candles;
    size_t end;
} TrainRows;

bool column_fit(ColumnScaling *scaling, const TrainRows *symbols, size_t count, uint32_t column,
                Error *err);
bool column_has_name(const ColumnScaling *scaling, const char *name);

// Given each cell in turn, returns it in its form. An empty cell repeats the value before; with
// none before, the result is NaN. `last` starts as NaN.
double column_next(double *last, ColumnForm form, double cell, double close);
