#include "tools/chart/estimates.h"

#include <math.h>

static EstimateText with_interval(Estimate estimate, Label (*label)(double)) {
    EstimateText result = {"unknown"};
    if (!isfinite(estimate.value)) return result;
    bool known = isfinite(estimate.low) && isfinite(estimate.high);
    text_format(result.text, sizeof result.text, known ? "%s (%s to %s)" : "%s",
                label(estimate.value).text, label(estimate.low).text, label(estimate.high).text);
    return result;
}

static Label label_percent(double share) {
    Label label;
    text_format(label.text, sizeof label.text, "%.0f%%", 100 * share);
    return label;
}

EstimateText estimate_text(Estimate estimate) { return with_interval(estimate, chart_label); }
EstimateText number_text(double value) { return estimate_text((Estimate){value, NAN, NAN}); }
EstimateText probability_text(Estimate estimate) { return with_interval(estimate, label_percent); }

json_t *estimate_json(Estimate estimate) {
    return json_made(json_pack("{so so so}", "value", json_of_number(estimate.value), "low",
                               json_of_number(estimate.low), "high",
                               json_of_number(estimate.high)));
}

void chart_add_seeds(Chart *chart, int row, int color, const double *scores, int count,
                     Estimate mean) {
    chart_series(chart, CHART_FAINT_POINTS, color, NULL);
    for (int i = 0; i < count; i++) // staggered, so that equal scores show
        chart_point(chart, (ChartPoint){.x = scores[i], .y = row + 0.1 + 0.06 * (i % 4)});
    chart_series(chart, CHART_RUG, color, NULL);
    for (int i = 0; i < count; i++)
        if (!isfinite(scores[i])) chart_point(chart, (ChartPoint){.y = row + 0.1 + 0.06 * (i % 4)});
    chart_series(chart, CHART_POINTS, color, NULL);
    chart_point(chart, (ChartPoint){mean.value, row - 0.12, mean.low, mean.high});
}
