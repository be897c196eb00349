// What a chart needs of a list of orders on the test span, thinned to a fixed size.
#pragma once

#include <jansson.h>

#include "actor/env/trading/trading.h"

enum { PLOT_MAX_POINTS = 1000, PLOT_MAX_FILLS = 150 };

// "times", and for each its "prices" and the net worth of the orders ("worth") and of buy-and-hold
// ("held"). "buys" and "sells" are [time, price]; of too many, evenly spaced round trips are kept.
json_t *trading_plot(const Market *market, const uint8_t *orders);
