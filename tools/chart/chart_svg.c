#include <math.h>
#include <string.h>
#include <time.h>

#include "tools/chart/chart.h"
#include "tools/chart/markup.h"

enum { WIDTH = 440, PLOT_HEIGHT = 220, ROW = 18, LETTER = 7, MAX_TICKS = 256, NAME_LETTERS = 20 };

// Okabe and Ito's, which people with any common colour blindness tell apart; not their yellow,
// which is too faint on white.
static const char *const palette[CHART_COLORS] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                  "#e69f00", "#56b4e9", "#555555"};

const OutputKind chart_kind = {"a chart", "<svg class=\"rondo-chart\"", 0};

typedef struct {
    char text[256];
} ShortText;

typedef struct {
    const ChartAxis *axis;
    ChartRange range;
    double from, to; // the pixels of the range's ends
    double ticks[MAX_TICKS];
    int tick_count;
    const char *date_format;
} Scale;

const char *chart_color(int color) { return color < 0 ? "#999999" : palette[color % CHART_COLORS]; }

static bool starts_letter(char byte) { return (byte & 0xc0) != 0x80; }

static int count_letters(const char *text) {
    int count = 0;
    for (; *text; text++) count += starts_letter(*text);
    return count;
}

// Keeps the end, which is where the names of runs differ.
static ShortText shorten(const char *text, int letters) {
    ShortText result;
    int excess = count_letters(text) - letters;
    for (int i = 0; excess > 0 && i <= excess && *text;) i += starts_letter(*++text);
    text_format(result.text, sizeof result.text, "%s%s", excess > 0 ? "…" : "", text);
    return result;
}

static double place(const Scale *scale, double value) {
    double at = scale->axis->logarithmic ? log10(value) : value;
    double share = (at - scale->range.low) / (scale->range.high - scale->range.low);
    return scale->from + share * (scale->to - scale->from);
}

static void add_tick(Scale *scale, double value) {
    double at = scale->axis->logarithmic ? log10(value) : value;
    if (at >= scale->range.low && at <= scale->range.high && scale->tick_count < MAX_TICKS)
        scale->ticks[scale->tick_count++] = value;
}

static double round_step(double span) {
    double rough = span / 7, power = pow(10, floor(log10(rough))), factor = rough / power;
    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

// At most four or five, on whole hours, days, months or years.
static void add_date_ticks(Scale *scale) {
    const double hour = 3600, day = 24 * hour, month = 30.44 * day;
    double low = scale->range.low, rough = (scale->range.high - low) / 4.5;
    int months = rough < 10 * day ? 0 : (int)ceil(rough / month);
    if (months > 3) months = months <= 6 ? 6 : (months + 11) / 12 * 12;
    double step = rough > 12 * hour ? ceil(rough / day + 0.3) * day : ceil(rough / hour) * hour;
    scale->date_format = months >= 12 ? "%Y"
                         : months     ? "%Y-%m"
                         : step < day ? "%d %H:%M"
                                      : "%Y-%m-%d";
    struct tm first;
    if (!gmtime_r(&(time_t){(time_t)low}, &first)) return;
    for (int i = 0; i < 24; i++) {
        struct tm parts = {.tm_year = first.tm_year, .tm_mon = i * months, .tm_mday = 1};
        add_tick(scale, months ? (double)timegm(&parts) : (ceil(low / step) + i) * step);
    }
}

static Scale scale_of(const Chart *chart, const ChartAxis *axis) {
    Scale scale = {.axis = axis, .range = chart_range(chart, axis)};
    for (int i = 0; i < axis->name_count; i++) add_tick(&scale, i);
    if (axis->names) return scale;
    double room = 0.04 * (scale.range.high - scale.range.low);
    double low = scale.range.low -= room, high = scale.range.high += room;
    if (axis->dates) {
        add_date_ticks(&scale);
        return scale;
    }
    if (axis->logarithmic && high - low >= 1) {
        for (int power = (int)floor(low); power <= high; power += (int)ceil((high - low) / 6)) {
            add_tick(&scale, pow(10, power));
            if (high - low < 3) add_tick(&scale, 3 * pow(10, power));
        }
        return scale;
    }
    if (axis->logarithmic) low = pow(10, low), high = pow(10, high);
    double step = fmax(round_step(high - low), axis->whole);
    for (int i = 0; i < MAX_TICKS; i++) add_tick(&scale, (ceil(low / step) + i) * step);
    return scale;
}

static ShortText tick_text(const Scale *scale, int tick, int letters) {
    if (scale->axis->names) return shorten(scale->axis->names[tick], letters);
    double value = scale->ticks[tick], span = scale->range.high - scale->range.low;
    ShortText text = shorten(chart_label(value).text, NAME_LETTERS);
    struct tm parts;
    if (scale->axis->dates && gmtime_r(&(time_t){(time_t)value}, &parts))
        (void)strftime(text.text, sizeof text.text, scale->date_format, &parts);
    else if (!scale->axis->logarithmic && span < fabs(value) / 100) // four digits would not differ
        text_format(text.text, sizeof text.text, "%.11g", value);
    else if (scale->range.high >= 1e4 && value >= 1e3 && value < 1e4) // "5k" beside "10k"
        text_format(text.text, sizeof text.text, "%gk", value / 1e3);
    return text;
}

static void write_label(Buffer *out, double x, double y, const char *anchor, const char *text) {
    buffer_print(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    markup_text(out, "%s", text);
    buffer_print(out, "</text>\n");
}

static void write_axes(Buffer *out, const Scale *x, const Scale *y, double top, double bottom) {
    buffer_print(out, "<g fill=\"none\" stroke=\"currentColor\"><path opacity=\".12\" d=\"");
    for (int i = 0; i < y->tick_count && !y->axis->names; i++)
        buffer_print(out, "M%.1f %.1fH%.1f", x->from, place(y, y->ticks[i]), x->to);
    for (int i = 0; i < x->tick_count && y->axis->names; i++)
        buffer_print(out, "M%.1f %.1fV%.1f", place(x, x->ticks[i]), top, bottom);
    buffer_print(out, "\"/><path opacity=\".6\" d=\"M%.1f %.1fV%.1fH%.1f", x->from, top, bottom,
                 x->to);
    for (int i = 0; i < x->tick_count; i++)
        buffer_print(out, "M%.1f %.1fv4", place(x, x->ticks[i]), bottom);
    buffer_print(out, "\"/></g>\n");
    int letters = MAX((int)(x->to - x->from) / LETTER / MAX(x->tick_count, 1), 2);
    for (int i = 0; i < x->tick_count; i++)
        write_label(out, place(x, x->ticks[i]), bottom + 17, "middle",
                    tick_text(x, i, MIN(letters, NAME_LETTERS)).text);
    for (int i = 0; i < y->tick_count; i++)
        write_label(out, x->from - 6, place(y, y->ticks[i]) + 4, "end",
                    tick_text(y, i, NAME_LETTERS).text);
    if (x->axis->title)
        write_label(out, (x->from + x->to) / 2, bottom + 36, "middle",
                    shorten(x->axis->title, 48).text);
    if (!y->axis->title) return;
    buffer_print(out, "<g transform=\"rotate(-90)\">");
    write_label(out, -(top + bottom) / 2, 13, "middle", shorten(y->axis->title, 34).text);
    buffer_print(out, "</g>\n");
}

static void begin_series(Buffer *out, const ChartSeries *series) {
    int index = series->color % CHART_COLORS;
    const char *color = chart_color(series->color);
    if (index < 0)
        buffer_print(out, "<g class=\"plain\"");
    else
        buffer_print(out, "<g class=\"c%d\"", index);
    buffer_print(out, " fill=\"%s\" stroke=\"%s\" stroke-linejoin=\"round\">", color, color);
}

static void write_dot(Buffer *out, ChartStyle style, double x, double y) {
    static const char *const circles[] = {
        [CHART_LINE] = "r=\"3.5\"",
        [CHART_FAINT_LINE] = "r=\"1.5\" opacity=\".35\"",
        [CHART_POINTS] = "r=\"3.5\"",
        [CHART_FAINT_POINTS] = "r=\"2.6\" stroke=\"none\" opacity=\".6\"",
        [CHART_RINGS] = "r=\"2.4\" fill=\"none\" opacity=\".7\"",
    };
    if (style == CHART_RUG)
        buffer_print(out, "<path class=\"cross\" d=\"M%.1f %.1fl6 6m0 -6l-6 6\"/>", x - 3, y - 3);
    else
        buffer_print(out, "<circle cx=\"%.1f\" cy=\"%.1f\" %s/>", x, y, circles[style]);
}

static bool is_line(const ChartSeries *series) { return series->style <= CHART_FAINT_LINE; }

static void begin_line(Buffer *out, const ChartSeries *series) {
    buffer_print(out, "<path fill=\"none\" %s%s d=\"",
                 series->style == CHART_LINE ? "class=\"line\" stroke-width=\"1.8\""
                                             : "stroke-width=\".8\" opacity=\".35\"",
                 series->color >= CHART_COLORS ? " stroke-dasharray=\"6 3\"" : "");
}

static void write_line(Buffer *out, const ChartSeries *series, const Scale *x, const Scale *y) {
    const ChartPoint *points = series->points;
    bool has_band = false;
    for (int i = 0; i < series->count; i++) has_band |= points[i].high > points[i].low;
    if (has_band) {
        buffer_print(out, "<path class=\"band\" stroke=\"none\" opacity=\".18\" d=\"");
        for (int i = 0; i < series->count; i++)
            buffer_print(out, "%c%.1f %.1f", i ? 'L' : 'M', place(x, points[i].x),
                         place(y, points[i].high));
        for (int i = series->count - 1; i >= 0; i--)
            buffer_print(out, "L%.1f %.1f", place(x, points[i].x), place(y, points[i].low));
        buffer_print(out, "z\"/>");
    }
    begin_line(out, series);
    for (int i = 0; i < series->count; i++)
        buffer_print(out, "%c%.1f %.1f", i ? 'L' : 'M', place(x, points[i].x),
                     place(y, points[i].y));
    buffer_print(out, "\"/>");
}

static void write_points(Buffer *out, const ChartSeries *series, const Scale *x, const Scale *y) {
    for (int i = 0; i < series->count; i++) {
        ChartPoint point = series->points[i];
        double at_x = place(x, point.x), at_y = place(y, point.y);
        if (series->style == CHART_RUG && y->axis->names)
            at_x = x->from;
        else if (series->style == CHART_RUG)
            at_y = y->from;
        write_dot(out, series->style, at_x, at_y);
        if (!(point.high > point.low)) continue;
        buffer_print(out, "<path class=\"interval\" fill=\"none\" stroke-width=\"1.8\" d=\"");
        if (y->axis->names)
            buffer_print(out, "M%.1f %.1fv8m0 -4H%.1fm0 -4v8\"/>", place(x, point.low), at_y - 4,
                         place(x, point.high));
        else
            buffer_print(out, "M%.1f %.1fh8m-4 0V%.1fm-4 0h8\"/>", at_x - 4, place(y, point.low),
                         place(y, point.high));
    }
}

// Returns its height.
static int write_legend(Buffer *out, const Chart *chart) {
    int x = WIDTH, y = 0;
    for (int i = 0; i < chart->count; i++) {
        const ChartSeries *series = &chart->series[i];
        if (!series->label || series->count == 0) continue;
        ShortText label = shorten(series->label, 52);
        int width = 34 + LETTER * count_letters(label.text);
        if (x + width > WIDTH) x = 8, y += ROW;
        begin_series(out, series);
        if (is_line(series)) {
            begin_line(out, series);
            buffer_print(out, "M%d %dh16\"/>", x, y - 9);
        } else {
            write_dot(out, series->style, x + 11, y - 9);
        }
        buffer_print(out, "</g>");
        write_label(out, x + 21, y - 5, "start", label.text);
        x += width;
    }
    return y;
}

// Returns its height.
static int write_chart(Buffer *out, const Chart *chart) {
    Scale x = scale_of(chart, &chart->x), y = scale_of(chart, &chart->y);
    int top = write_legend(out, chart) + 8, letters = 0;
    int bottom = top + MAX(32 * y.axis->name_count, PLOT_HEIGHT);
    for (int i = 0; i < y.tick_count; i++)
        letters = MAX(letters, count_letters(tick_text(&y, i, NAME_LETTERS).text));
    x.from = (y.axis->title ? 30 : 12) + LETTER * letters;
    x.to = WIDTH - 16;
    y.from = y.axis->names ? top : bottom;
    y.to = y.axis->names ? bottom : top;
    write_axes(out, &x, &y, top, bottom);
    for (int i = 0; i < chart->count; i++) {
        const ChartSeries *series = &chart->series[i];
        begin_series(out, series);
        if (is_line(series) && series->count > 1)
            write_line(out, series, &x, &y);
        else
            write_points(out, series, &x, &y);
        buffer_print(out, "</g>\n");
    }
    return bottom + 44;
}

void chart_write_svg(Buffer *out, const Chart *charts, int count) {
    Buffer body = {0};
    int height = 0;
    for (int i = 0; i < count; i++) {
        buffer_print(&body, "<g transform=\"translate(%d)\">\n", i * WIDTH);
        int own = write_chart(&body, &charts[i]);
        height = MAX(height, own);
        buffer_print(&body, "</g>\n");
    }
    buffer_print(out,
                 "<svg class=\"rondo-chart\" xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" "
                 "width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" fill=\"currentColor\" "
                 "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\">\n",
                 count * WIDTH, height, count * WIDTH, height);
    const char *x = charts->x.title, *y = charts->y.title;
    markup_element(out, "title", "%s%s%s", y ? y : "", x && y ? " against " : "", x ? x : "");
    buffer_add(out, body.data, body.size);
    buffer_print(out, "</svg>\n");
    buffer_free(&body);
}
