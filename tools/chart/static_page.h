// Pages without scripts, in the style of the live page. Every text given here stays text.
#pragma once

#include "common/base/output.h"
#include "tools/chart/chart.h"

// Every report of Rondo's, with or without scripts.
extern const OutputKind report_kind;

void static_page_begin(Buffer *out, const char *title, const char *detail);
void static_page_end(Buffer *out);

// A card with the chart, which it frees.
void static_page_chart(Buffer *out, const char *title, const char *note, Chart *chart);
