// Candles in JSON objects, as exchanges and pandas write them. They are rewritten as delimited
// text, so that one set of rules reads every layout.
#pragma once

#include "actor/env/trading/candles/source.h"
#include "common/base/buffer.h"

// The text is parsed whole, which takes many times its size in memory.
enum { JSON_TABLE_MAX_BYTES = 128 << 20 };

// If the source holds JSON objects, points it at `text`, which the caller frees. Others are left
// alone.
bool json_table_rewrite(DataSource *source, Buffer *text, Error *err);
