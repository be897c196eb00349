// Charts of lines, bands and points, drawn as SVG or as text.
//
//     Chart chart = {.x.title = "steps", .y.title = "return"};
//     chart_series(&chart, CHART_LINE, 0, "PPO");
//     chart_point(&chart, (ChartPoint){.x = 1000, .y = 20, .low = 15, .high = 25});
//     chart_write_svg(&out, &chart, 1);
//     chart_free(&chart);
#pragma once

#include "common/base/buffer.h"
#include "common/base/output.h"
#include "common/base/text.h"

enum { CHART_COLORS = 7, CHART_GREY = -1 }; // lines of later colours are dashed

typedef enum {
    CHART_LINE,       // an interval is a band
    CHART_FAINT_LINE, // for single seeds behind their mean
    CHART_POINTS,     // an interval is a bar
    CHART_FAINT_POINTS,
    CHART_RINGS,
    CHART_RUG, // crosses on the x axis, or on a y axis with names; the other value is not used
} ChartStyle;

// It has an interval if high > low: along y, or along x if the y axis has names.
typedef struct {
    double x, y, low, high;
} ChartPoint;

typedef struct {
    ChartStyle style;
    int color;
    const char *label; // for the legend, or NULL
    ChartPoint *points;
    int count;
} ChartSeries;

typedef struct {
    const char *title;
    bool logarithmic;
    bool whole;               // ticks only at integers
    bool dates;               // values are Unix seconds; in SVG only
    const char *const *names; // of categories, which lie at 0, 1, ...; from the top on a y axis
    int name_count;
} ChartAxis;

// Set the axes, and leave the rest zero. It borrows every text, and any text is safe.
typedef struct {
    ChartAxis x, y;
    ChartSeries *series;
    int count;
} Chart;

void chart_series(Chart *chart, ChartStyle style, int color, const char *label);
// Adds to the newest series, unless the axes have no place for the point, as for a NaN.
void chart_point(Chart *chart, ChartPoint point);
void chart_free(Chart *chart);

// One <svg> with the charts side by side: a whole file, or part of a page. Text has the colour of
// its surroundings, and a series has the class cN or "plain", so that a page can recolour it.
void chart_write_svg(Buffer *out, const Chart *charts, int count);
extern const OutputKind chart_kind; // of a file that it wrote

// The CHART_LINE series, each drawn with a letter: A for colour 0, and '*' where several meet.
void chart_write_text(Buffer *out, const Chart *chart, int columns, int rows);

const char *chart_color(int color); // "#0072b2"
Label chart_label(double value);    // at most four digits: "0.0003", "487.5", "20k"

// The least and the greatest value along an axis, in logarithms if it is logarithmic. They differ.
typedef struct {
    double low, high;
} ChartRange;
ChartRange chart_range(const Chart *chart, const ChartAxis *axis);
