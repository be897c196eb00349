#include "tools/compare/static_page.h"

#include <math.h>

#include "tools/chart/markup.h"

extern const char page_css[], static_css[]; // of learner/dashboard/web

const OutputKind report_kind = {"a report", "<title>Rondo</title>\n<style>", 1024};

void static_page_begin(Buffer *out, const char *title, const char *detail) {
    buffer_print(out,
                 "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                 "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                 "<meta name=\"color-scheme\" content=\"light dark\">\n"
                 "<meta http-equiv=\"Content-Security-Policy\" "
                 "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                 "%s\n%s%s</style>\n</head>\n<body>\n<main>\n<header><div>",
                 report_kind.mark, page_css, static_css);
    markup_element(out, "h1", "%s", title);
    markup_element(out, "p class=\"faint\"", "%s", detail);
    buffer_print(out, "</div></header>\n");
}

void static_page_end(Buffer *out) { buffer_print(out, "</main>\n</body>\n</html>\n"); }

void static_page_chart(Buffer *out, const char *title, const char *note, Chart *chart) {
    buffer_print(out, "<div class=\"card\"><h3>");
    markup_text(out, "%s ", title);
    markup_element(out, "small", "%s", note);
    buffer_print(out, "</h3>\n");
    chart_write_svg(out, chart, 1);
    buffer_print(out, "</div>\n");
    chart_free(chart);
}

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
