// A comparison for the terminal.
#include <math.h>
#include <string.h>

#include "tools/chart/estimates.h"
#include "tools/compare/comparison.h"

enum { PLOT_COLUMNS = 60, PLOT_ROWS = 8 };

static void write_scores(Buffer *out, const Comparison *comparison) {
    buffer_print(out, "   %5s  %-28s%-28s%8s%9s\n", "seeds", "mean (95% interval)",
                 "IQM (95% interval)", "steps", "seconds");
    for (int g = 0; g < comparison->runs.count; g++) {
        const ScoredGroup *scored = &comparison->groups[g];
        buffer_print(out, "%c  %5d  %-27s %-27s %8s %8s\n", 'A' + g, scored->group->count,
                     estimate_text(scored->summary.mean).text,
                     estimate_text(scored->summary.iqm).text, number_text(scored->steps).text,
                     number_text(scored->seconds).text);
    }
}

static void write_differences(Buffer *out, const Comparison *comparison) {
    if (comparison->runs.count == 1) return;
    buffer_print(out, json_object_size(comparison->differences) ? "\nSettings that differ:\n"
                                                                : "\nNo settings differ.\n");
    const char *key;
    json_t *values, *value;
    size_t g;
    json_object_foreach(comparison->differences, key, values) {
        buffer_print(out, "  %-22s", path_printable(key).text);
        json_array_foreach(values, g, value) {
            const char *text = json_is_null(value) ? "-" : json_string_value(value);
            buffer_print(out, "  %c: %-*s", 'A' + (int)g, g + 1 < json_array_size(values) ? 10 : 0,
                         path_printable(text).text);
        }
        buffer_print(out, "\n");
    }
}

static void write_plot(Buffer *out, const Comparison *comparison, CurveAxis axis) {
    Chart chart = comparison_chart(comparison, axis);
    for (int i = 0; i < chart.count; i++) // the plot has no bands, so it leaves them no room
        for (int p = 0; p < chart.series[i].count; p++) {
            ChartPoint *point = &chart.series[i].points[p];
            point->low = point->high = point->y;
        }
    chart_write_text(out, &chart, PLOT_COLUMNS, PLOT_ROWS);
    chart_free(&chart);
}

void comparison_write_text(Buffer *out, const Comparison *comparison) {
    for (int g = 0; g < comparison->runs.count; g++)
        buffer_print(out, "%c  %s\n", 'A' + g,
                     path_printable(comparison->runs.groups[g].name).text);
    write_differences(out, comparison);
    buffer_print(out, "\nMean of %s:\n", path_printable(comparison->rule.metric).text);
    for (int axis = 0; axis < CURVE_AXES; axis++) write_plot(out, comparison, axis);
    buffer_print(out, "\nScore: %s.\n", path_printable(comparison->score).text);
    write_scores(out, comparison);
    for (int i = 0; i < comparison->pair_count; i++) {
        const GroupPair *pair = &comparison->pairs[i];
        buffer_print(out, "\n%s\n  A seed of %c beats one of %c with probability %s; p = %.2g.\n",
                     pair->conclusion, 'A' + pair->first, 'A' + pair->second,
                     probability_text(pair->result.probability).text, pair->result.p_value);
    }
    size_t i;
    json_t *note;
    json_array_foreach(comparison->runs.notes, i, note) buffer_print(
        out, "%sNote: %s\n", i ? "" : "\n", path_printable(json_string_value(note)).text);
}
