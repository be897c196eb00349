// Pages without scripts, in the style of the live page. Every text given here stays text.
#pragma once

#include "common/base/output.h"
#include "tools/chart/chart.h"
#include "tools/stats/stats.h"

// Every report of Rondo's, with or without scripts.
extern const OutputKind report_kind;

void static_page_begin(Buffer *out, const char *title, const char *detail);
void static_page_end(Buffer *out);

// A card with the chart, which it frees.
void static_page_chart(Buffer *out, const char *title, const char *note, Chart *chart);

typedef struct {
    char text[112];
} EstimateText;

// "487.5 (470 to 499)", "487.5" without an interval, or "unknown".
EstimateText estimate_text(Estimate estimate);
EstimateText probability_text(Estimate estimate); // likewise, in percent
EstimateText number_text(double value);

// One row of a chart with names on y: the mean with its interval, and under it a dot for each seed,
// or a cross for one that has no score.
void chart_add_seeds(Chart *chart, int row, int color, const double *scores, int count,
                     Estimate mean);
