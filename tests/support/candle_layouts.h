// The same three made-up daily candles, in each layout that the reader knows.
#pragma once

#include "actor/env/trading/candles/candles.h"

extern const Candle sample_candles[3];

typedef struct {
    const char *name, *text; // NULL ends the table
    int drops;
} CandleLayout;

extern const CandleLayout candle_layouts[];
