// Finds a column of env.features that plainly tells of later candles.
#pragma once

#include "actor/env/trading/columns.h"

// Bad input that names the first such column. Reads nothing past the train span.
bool leaks_refuse(TrainRows train, Error *err);
