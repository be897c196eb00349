// Cuts the candles into the train, validation and test spans, at the same times for every symbol.
#pragma once

#include "actor/env/trading/market.h"

enum { MIN_SPAN_STEPS = 10 };

extern const char *const span_names[3]; // by purpose

// Sets `spans` of each of the task's markets, from their candles.
bool spans_cut(Market *task, DateOrder order, Error *err);
