// A value with its interval: as text, as JSON and in a chart.
#pragma once

#include "common/base/json.h"
#include "tools/chart/chart.h"
#include "tools/stats/stats.h"

typedef struct {
    char text[112];
} EstimateText;

// "487.5 (470 to 499)", "487.5" without an interval, or "unknown".
EstimateText estimate_text(Estimate estimate);
EstimateText probability_text(Estimate estimate); // likewise, in percent
EstimateText number_text(double value);

json_t *estimate_json(Estimate estimate); // "value", "low" and "high"

// One row of a chart with names on y: the mean with its interval, and under it a dot for each seed,
// or a cross for one that has no score.
void chart_add_seeds(Chart *chart, int row, int color, const double *scores, int count,
                     Estimate mean);
