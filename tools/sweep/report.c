#include "tools/sweep/report.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/memory.h"
#include "tools/chart/estimates.h"
#include "tools/chart/markup.h"
#include "tools/chart/static_page.h"
#include "tools/stats/importance.h"
#include "tools/sweep/result.h"

enum { BEST_TRIALS = 10, BY_TRIAL = -1 };

typedef struct {
    const Sweep *sweep;
    const SearchSpace *space;
    const int *ranking;
    int best;          // -1 if no trial has finished
    const char *score; // the title of its axis
} SweepPage;

static Estimate fresh_mean(const Sweep *sweep, const double *scores) {
    return stats_summarize(scores, sweep->seeds, STATS_RESAMPLES).mean;
}

static Buffer variant_name(const Sweep *sweep, int variant) {
    Buffer name = {0};
    sweep_print_variant(&name, &sweep->definition, variant);
    return name;
}

// The best trial's mean return in one variant, as the sweep saw it.
static double score_in_sweep(const SweepPage *page, int variant) {
    const Trial *trial = &page->sweep->trials[page->best];
    double sum = 0;
    for (int i = 0; i < trial->run_count; i++)
        if (trial->runs[i].variant == variant) sum += trial->runs[i].score;
    return sum / page->sweep->definition.repeats;
}

static bool was_scored_again(const SweepPage *page) {
    return page->best >= 0 && page->sweep->finished && page->sweep->seeds > 0;
}

static void write_conclusion(Buffer *out, const SweepPage *page) {
    buffer_print(out, "<div class=\"card conclusions\"><p>");
    if (page->best < 0) {
        markup_element(out, "b", "No trial has finished.");
    } else if (was_scored_again(page)) {
        Buffer sentence = {0};
        sweep_print_conclusion(&sentence, page->sweep);
        markup_element(out, "b", "%s.", sentence.data);
        buffer_free(&sentence);
        markup_element(out, "small",
                       "Trial %d won. The best of many trials is partly luck, so expect its score "
                       "on fresh seeds, and not its score in the sweep.",
                       page->best);
    } else {
        markup_element(out, "b", "Trial %d is the best%s.", page->best,
                       page->sweep->finished ? "" : " so far");
        markup_element(out, "small",
                       "It has not been scored on fresh seeds. The best of many trials is partly "
                       "luck, so expect less than its score in the sweep.");
    }
    buffer_print(out, "</p></div>\n");
}

static void write_fresh_cell(Buffer *out, const Sweep *sweep, const double *scores) {
    int lost = stats_summarize(scores, sweep->seeds, 0).diverged;
    if (lost > 0)
        buffer_print(out, "<td>%d of %d diverged or failed", lost, sweep->seeds);
    else
        buffer_print(out, "<td>%s", estimate_text(fresh_mean(sweep, scores)).text);
}

static void write_fresh_scores(Buffer *out, const SweepPage *page) {
    const Sweep *sweep = page->sweep;
    buffer_print(out,
                 "<div class=\"card table\"><table class=\"scores\"><tr>"
                 "<th>Mean of %d fresh seed%s (95%% interval)<th>Winner<th>Untuned"
                 "<th>Probability that the winner is ahead<th>p\n",
                 sweep->seeds, sweep->seeds == 1 ? "" : "s");
    for (int v = 0; v < sweep->definition.variant_count; v++) {
        const Rescoring *fresh = &sweep->rescorings[v];
        Buffer name = variant_name(sweep, v);
        buffer_print(out, "<tr>");
        markup_element(out, "td", "%s", name.size ? name.data : "Mean return");
        buffer_free(&name);
        write_fresh_cell(out, sweep, fresh->best);
        write_fresh_cell(out, sweep, fresh->untuned);
        buffer_print(out, "<td>%s<td>%.2g\n", probability_text(fresh->comparison.probability).text,
                     fresh->comparison.p_value);
    }
    buffer_print(out, "</table></div>\n");
}

static void write_rescoring(Buffer *out, const SweepPage *page, int variant) {
    static const char *const rows[] = {"winner in the sweep", "winner, fresh seeds",
                                       "untuned, fresh seeds"};
    const Sweep *sweep = page->sweep;
    const Rescoring *fresh = &sweep->rescorings[variant];
    Chart chart = {.x.title = "mean return", .y = {.names = rows, .name_count = COUNT_OF(rows)}};
    chart_series(&chart, CHART_POINTS, 1, NULL);
    chart_point(&chart, (ChartPoint){.x = score_in_sweep(page, variant)});
    chart_add_seeds(&chart, 1, 2, fresh->best, sweep->seeds, fresh_mean(sweep, fresh->best));
    chart_add_seeds(&chart, 2, CHART_GREY, fresh->untuned, sweep->seeds,
                    fresh_mean(sweep, fresh->untuned));
    Buffer name = variant_name(sweep, variant);
    static_page_chart(out, "The winner, scored again", name.data, &chart);
    buffer_free(&name);
}

// Where a trial lies along the dimension `d`, or BY_TRIAL.
static ChartPoint place_trial(const SweepPage *page, int number, int d) {
    const Trial *trial = &page->sweep->trials[number];
    if (d == BY_TRIAL) return (ChartPoint){.x = number, .y = trial->score};
    double value = trial->point.values[d];
    switch (page->space->dimensions[d].scale) {
    case SCALE_CHOICES: // staggered, so that equal scores show
        return (ChartPoint){.x = trial->score, .y = value + 0.07 * (number % 7 - 3)};
    case SCALE_NEAR_ONE: return (ChartPoint){.x = 1 - value, .y = trial->score};
    default: return (ChartPoint){.x = value, .y = trial->score};
    }
}

static ChartStyle style_of(const Trial *trial) {
    if (!isfinite(trial->score)) return CHART_RUG;
    return trial->ending == ENDED_FINISHED ? CHART_FAINT_POINTS : CHART_RINGS;
}

static void add_trials(Chart *chart, const SweepPage *page, int d) {
    static const ChartSeries kinds[] = {
        {.style = CHART_RINGS, .color = CHART_GREY, .label = "stopped early"},
        {.style = CHART_FAINT_POINTS, .color = 0, .label = "finished"},
        {.style = CHART_RUG, .color = 3, .label = "no score"},
    };
    for (const ChartSeries *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        chart_series(chart, kind->style, kind->color, d == BY_TRIAL ? kind->label : NULL);
        for (int i = 0; i < page->sweep->count; i++)
            if (style_of(&page->sweep->trials[i]) == kind->style)
                chart_point(chart, place_trial(page, i, d));
    }
    chart_series(chart, CHART_POINTS, 1, d == BY_TRIAL ? "best" : NULL);
    if (page->best >= 0) chart_point(chart, place_trial(page, page->best, d));
}

static void write_history(Buffer *out, const SweepPage *page) {
    Chart chart = {.x = {.title = "trial", .whole = true}, .y.title = page->score};
    chart_series(&chart, CHART_FAINT_LINE, 1, NULL);
    double best = NAN;
    for (int i = 0; i < page->sweep->count; i++) {
        const Trial *trial = &page->sweep->trials[i];
        chart_point(&chart, (ChartPoint){.x = i, .y = best});
        if (trial->ending != ENDED_FINISHED || trial->score <= best) continue;
        best = trial->score;
        chart_point(&chart, (ChartPoint){.x = i, .y = best});
    }
    add_trials(&chart, page, BY_TRIAL);
    static_page_chart(out, "Scores by trial", "and the best so far", &chart);
}

// By score and not by the ranking, which puts a poor trial that ran before early stopping began
// above a fair one that was stopped.
static Importance measure_importance(const SweepPage *page) {
    const SearchSpace *space = page->space;
    int count = page->sweep->count, choices[SEARCH_MAX_DIMENSIONS];
    double *positions = NEW_ARRAY(double, count * space->count);
    double *scores = NEW_ARRAY(double, count);
    for (int i = 0; i < count; i++) scores[i] = page->sweep->trials[i].score;
    for (int d = 0; d < space->count; d++) {
        const Dimension *dimension = &space->dimensions[d];
        choices[d] = dimension->scale == SCALE_CHOICES ? dimension->count : 0;
        for (int i = 0; i < count; i++)
            positions[i * space->count + d] =
                dimension_position(dimension, page->sweep->trials[i].point.values[d]);
    }
    Importance importance =
        importance_measure(&(ImportanceData){count, space->count, choices, positions, scores});
    free(positions);
    free(scores);
    return importance;
}

// Also gives the dimensions in order, from the one that mattered most.
static void write_importance(Buffer *out, const SweepPage *page, int *order) {
    Importance importance = measure_importance(page);
    for (int d = 0; d < page->space->count; d++) {
        int at = d;
        for (;
             importance.known && at > 0 && importance.shares[order[at - 1]] < importance.shares[d];
             at--)
            order[at] = order[at - 1];
        order[at] = d;
    }
    buffer_print(out, "<h2>Which settings mattered</h2><div class=\"card importance\">");
    if (!importance.known) {
        buffer_print(out, "<p>Cannot tell: there are too few trials, or the settings predict their "
                          "scores too poorly.</p></div>\n");
        return;
    }
    buffer_print(out, "<div class=\"times\">");
    for (int i = 0; i < page->space->count; i++) {
        double percent = 100 * importance.shares[order[i]];
        markup_element(out, "span", "%s", page->space->dimensions[order[i]].key);
        buffer_print(out,
                     "<div class=\"bar\"><i class=\"c0\" style=\"width: %.1f%%\"></i></div>"
                     "<small>%.0f%%</small>\n",
                     percent, percent);
    }
    buffer_print(out,
                 "</div><p class=\"faint\">Shares of what the settings explain, within the ranges "
                 "that were tried. Together they predict %.0f%% of the variance in the ranks of "
                 "trials held out.</p></div>\n",
                 100 * importance.explained);
}

static void write_setting(Buffer *out, const SweepPage *page, int d) {
    const Dimension *dimension = &page->space->dimensions[d];
    char title[256];
    text_format(title, sizeof title, "%s%s%s", dimension->scale == SCALE_NEAR_ONE ? "1 − " : "",
                dimension->key, dimension->percent ? " (%)" : "");
    Chart chart = {.x = {.title = title,
                         .logarithmic = dimension->scale != SCALE_LINEAR,
                         .whole = dimension->integer},
                   .y.title = page->score};
    if (dimension->scale == SCALE_CHOICES)
        chart = (Chart){.x.title = page->score,
                        .y = {.names = (const char *const *)dimension->choices,
                              .name_count = dimension->count}};
    add_trials(&chart, page, d);
    static_page_chart(out, dimension->key, "", &chart);
}

// The first `count` trials of `numbers`, or all in order if that is NULL.
static void write_table(Buffer *out, const SweepPage *page, const int *numbers, int count) {
    const SearchSpace *space = page->space;
    buffer_print(out, "<div class=\"card table\"><table class=\"trials\">"
                      "<tr><th>Trial<th>State<th>Score");
    for (int d = 0; d < space->count; d++)
        markup_element(out, "th", "%s", space->dimensions[d].key);
    for (int i = 0; i < count; i++) {
        int number = numbers ? numbers[i] : i;
        const Trial *trial = &page->sweep->trials[number];
        buffer_print(out, "\n<tr><td>%d<td>%s<td>%s", number, trial_ending_names[trial->ending],
                     isfinite(trial->score) ? number_text(trial->score).text : "–");
        Label label;
        for (int d = 0; d < space->count; d++)
            markup_element(out, "td", "%s",
                           dimension_text(&space->dimensions[d], trial->point.values[d], &label));
    }
    buffer_print(out, "</table></div>\n");
}

static void write_failures(Buffer *out, const Sweep *sweep) {
    int failed = 0, first = 0;
    for (int i = 0; i < sweep->count; i++)
        if (sweep->trials[i].error && failed++ == 0) first = i;
    if (failed > 0)
        markup_element(out, "p class=\"card note\"", "%d trial%s failed. Trial %d: %s", failed,
                       failed == 1 ? "" : "s", first, sweep->trials[first].error);
}

static void write_trials(Buffer *out, const SweepPage *page) {
    const Sweep *sweep = page->sweep;
    if (was_scored_again(page)) write_fresh_scores(out, page);
    write_failures(out, sweep);
    buffer_print(out, "<div class=\"grid halves\">");
    write_history(out, page);
    for (int v = 0; was_scored_again(page) && v < sweep->definition.variant_count; v++)
        write_rescoring(out, page, v);
    buffer_print(out, "</div>\n");
    int order[SEARCH_MAX_DIMENSIONS] = {0};
    if (page->space->count > 1) write_importance(out, page, order);
    buffer_print(out, "<h2>Each setting against the score</h2><div class=\"grid halves\">");
    for (int i = 0; i < page->space->count; i++) write_setting(out, page, order[i]);
    buffer_print(out, "</div>\n<h2>The best trials</h2>");
    write_table(out, page, page->ranking, MIN(sweep->count, BEST_TRIALS));
    if (sweep->count <= BEST_TRIALS) return;
    buffer_print(out, "<details><summary>All trials</summary>");
    write_table(out, page, NULL, sweep->count);
    buffer_print(out, "</details>\n");
}

void sweep_report_print(Buffer *out, const Sweep *sweep) {
    const SweepDefinition *definition = &sweep->definition;
    bool ranked = definition->variant_count > 1;
    int *ranking = sweep->count > 0 ? sweep_ranking(sweep, sweep->count) : NULL;
    bool has_best = ranking && sweep->trials[ranking[0]].ending == ENDED_FINISHED;
    SweepPage page = {sweep, &definition->space, ranking, has_best ? ranking[0] : -1,
                      ranked ? "mean rank" : "mean return"};
    char title[128], detail[256];
    text_format(title, sizeof title, "%s of %d trial%s%s", definition->grid ? "A grid" : "A sweep",
                sweep->count, sweep->count == 1 ? "" : "s", sweep->finished ? "" : " so far");
    text_format(detail, sizeof detail, "Score: %s", result_score_words(definition));
    static_page_begin(out, title, detail);
    write_conclusion(out, &page);
    if (ranking) write_trials(out, &page);
    static_page_end(out);
    free(ranking);
}

bool sweep_report_write(const Sweep *sweep, const Folder *folder, Error *err) {
    Buffer html = {0};
    sweep_report_print(&html, sweep);
    bool ok = folder_write(folder, "report.html", html.data, html.size, err);
    buffer_free(&html);
    return ok;
}
