// A comparison as charts: alone in SVG, or with its tables in HTML.
#include <math.h>
#include <string.h>

#include "tools/chart/estimates.h"
#include "tools/chart/markup.h"
#include "tools/chart/static_page.h"
#include "tools/compare/comparison.h"

static void add_single_seeds(Chart *chart, const ScoredGroup *scored, int color, CurveAxis axis) {
    for (int i = 0; i < scored->group->count; i++) {
        const SeedCurve *curve = &scored->curves[i];
        chart_series(chart, CHART_FAINT_LINE, color, NULL);
        int stride = curve->count / MEAN_CURVE_POINTS + 1;
        for (int p = (curve->count + stride - 1) % stride; p < curve->count; p += stride)
            chart_point(
                chart, (ChartPoint){.x = curve->samples[p].at[axis], .y = curve->samples[p].value});
    }
}

Chart comparison_chart(const Comparison *comparison, CurveAxis axis) {
    Chart chart = {.x.title = curve_axis_names[axis], .y.title = comparison->rule.metric};
    for (int g = 0; g < comparison->runs.count; g++) {
        const ScoredGroup *scored = &comparison->groups[g];
        if (scored->summary.diverged > 0) add_single_seeds(&chart, scored, g, axis);
        chart_series(&chart, CHART_LINE, g, scored->group->name);
        for (int p = 0; p < scored->means[axis].count; p++)
            chart_point(&chart, scored->means[axis].points[p]);
    }
    return chart;
}

void comparison_write_svg(Buffer *out, const Comparison *comparison) {
    Chart charts[CURVE_AXES];
    for (int axis = 0; axis < CURVE_AXES; axis++) charts[axis] = comparison_chart(comparison, axis);
    chart_write_svg(out, charts, CURVE_AXES);
    for (int axis = 0; axis < CURVE_AXES; axis++) chart_free(&charts[axis]);
}

static void write_group_cell(Buffer *out, const char *tag, const Comparison *comparison, int g) {
    buffer_print(out, "<%s><i class=\"dot c%d\"></i><b>%c</b> ", tag, g % CHART_COLORS, 'A' + g);
    markup_text(out, "%s", comparison->runs.groups[g].name);
    buffer_print(out, "</%s>", tag);
}

static void write_notes(Buffer *out, const json_t *notes) {
    if (json_array_size(notes) == 0) return;
    buffer_print(out, "<div class=\"card note\">");
    for (size_t i = 0; i < json_array_size(notes); i++)
        markup_element(out, "p", "%s", json_string_value(json_array_get(notes, i)));
    buffer_print(out, "</div>\n");
}

static void write_conclusions(Buffer *out, const Comparison *comparison) {
    if (comparison->pair_count == 0) return;
    buffer_print(out, "<div class=\"card conclusions\">");
    for (int i = 0; i < comparison->pair_count; i++) {
        const GroupPair *pair = &comparison->pairs[i];
        buffer_print(out, "<p>");
        markup_element(out, "b", "%s", pair->conclusion);
        markup_element(out, "small", "A seed of %c beats one of %c with probability %s; p = %.2g",
                       'A' + pair->first, 'A' + pair->second,
                       probability_text(pair->result.probability).text, pair->result.p_value);
        buffer_print(out, "</p>\n");
    }
    buffer_print(out, "</div>\n");
}

static void write_scores(Buffer *out, const Comparison *comparison) {
    buffer_print(out, "<div class=\"card table\"><table class=\"scores\"><tr><th>Group<th>Seeds"
                      "<th>Mean (95%% interval)<th>IQM (95%% interval)<th>Steps<th>Seconds\n");
    for (int g = 0; g < comparison->runs.count; g++) {
        const ScoredGroup *scored = &comparison->groups[g];
        buffer_print(out, "<tr>");
        write_group_cell(out, "td", comparison, g);
        buffer_print(out, "<td>%d<td>%s<td>%s<td>%s<td>%s\n", scored->group->count,
                     estimate_text(scored->summary.mean).text,
                     estimate_text(scored->summary.iqm).text, number_text(scored->steps).text,
                     number_text(scored->seconds).text);
    }
    buffer_print(out, "</table></div>\n");
}

static void write_charts(Buffer *out, const Comparison *comparison) {
    buffer_print(out, "<div class=\"grid halves\">");
    for (int axis = 0; axis < CURVE_AXES; axis++) {
        Chart chart = comparison_chart(comparison, axis);
        static_page_chart(out, axis == AGAINST_STEPS ? "Against steps" : "Against seconds",
                          "mean of the seeds, 95% interval", &chart);
    }
    const char *names[COMPARE_MAX_GROUPS];
    ChartAxis rows = {.names = names, .name_count = comparison->runs.count};
    Chart means = {.x.title = "score", .y = rows}, iqms = means;
    for (int g = 0; g < comparison->runs.count; g++) {
        const ScoredGroup *scored = &comparison->groups[g];
        names[g] = scored->group->name;
        chart_add_seeds(&means, g, g, scored->scores, scored->group->count, scored->summary.mean);
        chart_add_seeds(&iqms, g, g, scored->scores, scored->group->count, scored->summary.iqm);
    }
    static_page_chart(out, "Mean", "95% interval, and each seed", &means);
    static_page_chart(out, "IQM", "mean of the middle half", &iqms);
    buffer_print(out, "</div>\n");
}

static void write_differences(Buffer *out, const Comparison *comparison) {
    if (json_object_size(comparison->differences) == 0) return;
    buffer_print(out, "<h2>Settings that differ</h2><div class=\"card table\">"
                      "<table class=\"words\"><tr><th>Setting");
    for (int g = 0; g < comparison->runs.count; g++) write_group_cell(out, "th", comparison, g);
    const char *key;
    json_t *values, *value;
    size_t g;
    json_object_foreach(comparison->differences, key, values) {
        buffer_print(out, "\n<tr>");
        markup_element(out, "td", "%s", key);
        json_array_foreach(values, g, value)
            markup_element(out, "td", "%s", json_is_null(value) ? "–" : json_string_value(value));
    }
    buffer_print(out, "</table></div>\n");
}

static void write_runs(Buffer *out, const Comparison *comparison) {
    buffer_print(out, "<details><summary>Runs</summary><div class=\"card table\">"
                      "<table class=\"runs\"><tr><th>Run<th>Group<th>Seed<th>State<th>Score\n");
    for (int g = 0; g < comparison->runs.count; g++)
        for (int i = 0; i < comparison->runs.groups[g].count; i++) {
            const SeedRun *run = &comparison->runs.groups[g].runs[i];
            buffer_print(out, "<tr>");
            markup_element(out, "td", "%s", run->directory);
            buffer_print(out, "<td>%c", 'A' + g);
            markup_element(out, "td", "%s", config_get_text(&run->settings, "run.seed"));
            buffer_print(out, "<td>%s<td>%s\n", seed_state_names[run->state],
                         number_text(comparison->groups[g].scores[i]).text);
        }
    buffer_print(out, "</table></div></details>\n");
}

void comparison_write_html(Buffer *out, const Comparison *comparison) {
    const RunGroups *runs = &comparison->runs;
    char title[512], detail[512];
    text_format(title, sizeof title, "%d group%s on %s", runs->count, runs->count == 1 ? "" : "s",
                path_name(config_get_text(&runs->groups[0].runs[0].settings, "env.name")));
    text_format(detail, sizeof detail, "Score: %s", comparison->score);
    static_page_begin(out, title, detail);
    write_notes(out, runs->notes);
    write_scores(out, comparison);
    write_conclusions(out, comparison);
    write_charts(out, comparison);
    write_differences(out, comparison);
    write_runs(out, comparison);
    static_page_end(out);
}
