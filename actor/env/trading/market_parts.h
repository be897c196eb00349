// The steps of market_open that have files of their own.
#pragma once

#include "actor/env/trading/market.h"

// market_seen.c. The first narrows one symbol's spans. The second parses a given scaling, drops it
// if it must be fitted anew, and writes env.seen.
bool market_leave_out_seen(Market *market, Error *err);
bool market_record_seen(Market *task, Error *err);

// market_notes.c. The first needs the candles, and the second the bars that replace them.
void market_note_source(Buffer *out, const Market *market);
void market_write_notes(Market *task);
