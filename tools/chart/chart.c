#include "tools/chart/chart.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/memory.h"

void chart_series(Chart *chart, ChartStyle style, int color, const char *label) {
    chart->series = memory_resize(chart->series, (size_t)(chart->count + 1) * sizeof(ChartSeries));
    chart->series[chart->count++] = (ChartSeries){.style = style, .color = color, .label = label};
}

// The bound keeps differences and paddings finite.
static bool has_place(const ChartAxis *axis, double value) {
    return fabs(value) < 1e300 && (!axis->logarithmic || value > 0);
}

void chart_point(Chart *chart, ChartPoint point) {
    CHECK(chart->count > 0);
    ChartSeries *series = &chart->series[chart->count - 1];
    if (series->style == CHART_RUG) *(chart->y.names ? &point.x : &point.y) = 1;
    if (!has_place(&chart->x, point.x) || !has_place(&chart->y, point.y)) return;
    const ChartAxis *along = chart->y.names ? &chart->x : &chart->y;
    if (!(point.high > point.low && has_place(along, point.low) && has_place(along, point.high)))
        point.low = point.high = chart->y.names ? point.x : point.y;
    if ((series->count & (series->count - 1)) == 0)
        series->points =
            memory_resize(series->points, (size_t)MAX(2 * series->count, 1) * sizeof point);
    series->points[series->count++] = point;
}

void chart_free(Chart *chart) {
    for (int i = 0; i < chart->count; i++) free(chart->series[i].points);
    free(chart->series);
    *chart = (Chart){0};
}

Label chart_label(double value) {
    Label label;
    double size = fabs(value);
    int unit = size >= 1e12 ? 0 : size >= 1e9 ? 3 : size >= 1e6 ? 2 : size >= 9999.5 ? 1 : 0;
    text_format(label.text, sizeof label.text, "%.4g%s", value / pow(1000, unit) + 0.0,
                (const char *[]){"", "k", "M", "B"}[unit]);
    return label;
}

ChartRange chart_range(const Chart *chart, const ChartAxis *axis) {
    if (axis->names) return (ChartRange){-0.5, MAX(axis->name_count, 1) - 0.5};
    bool is_x = axis == &chart->x, has_intervals = is_x == (chart->y.names != NULL);
    double low = INFINITY, high = -INFINITY;
    for (const ChartSeries *one = chart->series; one != chart->series + chart->count; one++)
        for (int i = 0; i < one->count && !(one->style == CHART_RUG && has_intervals); i++) {
            ChartPoint point = one->points[i];
            double value = is_x ? point.x : point.y;
            low = fmin(low, has_intervals ? fmin(value, point.low) : value);
            high = fmax(high, has_intervals ? fmax(value, point.high) : value);
        }
    if (low > high) return (ChartRange){0, 1};
    if (axis->logarithmic) low = log10(low), high = log10(high);
    double room = high - low > 1e-9 * fabs(high) + 1e-290 ? 0 : fmax(fabs(high) / 10, 0.5);
    return (ChartRange){low - room, high + room};
}

static void trace(char *cells, int columns, int rows, const ChartSeries *series, ChartRange x,
                  ChartRange y) {
    const ChartPoint *points = series->points;
    double step = (x.high - x.low) / (columns - 1);
    for (int column = 0, i = 0; column < columns; column++) {
        double at = x.low + column * step;
        if (at + step / 2 < points[0].x || at - step / 2 > points[series->count - 1].x) continue;
        while (i + 1 < series->count && points[i + 1].x <= at) i++;
        ChartPoint a = points[i], b = points[MIN(i + 1, series->count - 1)];
        double value = b.x > a.x ? a.y + (b.y - a.y) * fmax(at - a.x, 0) / (b.x - a.x) : a.y;
        long row = lround((y.high - value) / (y.high - y.low) * (rows - 1));
        char *cell = &cells[MIN(MAX(row, 0), rows - 1) * columns + column];
        *cell = (char)(*cell == ' ' ? 'A' + series->color % 26 : '*');
    }
}

void chart_write_text(Buffer *out, const Chart *chart, int columns, int rows) {
    CHECK(!chart->x.logarithmic && !chart->y.logarithmic);
    ChartRange x = chart_range(chart, &chart->x), y = chart_range(chart, &chart->y);
    char *cells = NEW_ARRAY(char, columns *rows);
    memset(cells, ' ', (size_t)columns * (size_t)rows);
    for (int i = 0; i < chart->count; i++)
        if (chart->series[i].style == CHART_LINE && chart->series[i].count > 0)
            trace(cells, columns, rows, &chart->series[i], x, y);
    for (int row = 0; row < rows; row++) {
        const char *line = cells + (ptrdiff_t)row * columns;
        int used = columns;
        while (used > 0 && line[used - 1] == ' ') used--;
        Label tick = chart_label(row == 0 ? y.high : y.low);
        buffer_print(out, "%9s |%.*s\n", row % (rows - 1) == 0 ? tick.text : "", used, line);
    }
    free(cells);
    buffer_print(out, "%9s +", "");
    memset(buffer_extend(out, (size_t)columns), '-', (size_t)columns);
    char end[64];
    text_format(end, sizeof end, "%s %s", chart_label(x.high).text, chart->x.title);
    text_make_printable(end);
    buffer_print(out, "\n%11s%-12s%*s\n", "", chart_label(x.low).text, columns - 12, end);
}
