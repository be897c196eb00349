// `rondo eval --plot`: the score with one setting at a time held at each value of its range, while
// the others are drawn as usual.
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "actor/env/uav/uav.h"
#include "actor/rollout/evaluator.h"
#include "common/base/memory.h"
#include "common/base/number.h"
#include "common/base/output.h"
#include "tools/chart/chart.h"
#include "tools/envs/uav/uav_extras.h"
#include "tools/envs/uav/uav_pilots.h"
#include "tools/stats/stats.h"

#define PLOT_HEADER "setting,value,strategy,episodes,landed,collected,score,score_low,score_high\n"

enum { MAX_PANELS = 3, MAX_VALUES = 11 };
enum { BY_POLICY, BY_SCRIPT, BY_CHANCE, STRATEGIES };

static const char *const strategy_names[STRATEGIES] = {"policy", "scripted", "random"};
static const OutputKind csv_kind = {"a plot's data", PLOT_HEADER, 0};

typedef struct {
    double landed, collected;
    Estimate score;
} PlotPoint;

typedef struct {
    const char *key, *title;
    bool whole;
    int count;
    double values[MAX_VALUES];
    PlotPoint points[MAX_VALUES][STRATEGIES];
} PlotPanel;

typedef struct {
    PlotPanel panels[MAX_PANELS];
    int count;
} ScorePlots;

// A setting with one value gets no panel, and nor does one that a fixed scenario replaces.
static void add_panel(ScorePlots *plots, PlotPanel panel, SettingRange range, bool fixed) {
    if (fixed || range.low == range.high) return;
    double span = range.high - range.low;
    panel.count = panel.whole ? (int)MIN(span + 1, MAX_VALUES) : MAX_VALUES;
    for (int i = 0; i < panel.count; i++) {
        double value = range.low + span * i / (panel.count - 1);
        panel.values[i] = panel.whole ? round(value) : round(value * 1e6) / 1e6;
    }
    plots->panels[plots->count++] = panel;
}

static void plan(ScorePlots *plots, const UavSettings *settings) {
    const Scenario *fixed = &settings->fixed;
    add_panel(plots, (PlotPanel){"env.drones", "Drones", .whole = true}, settings->drones, false);
    if (settings->task == TASK_HARVEST)
        add_panel(plots, (PlotPanel){"env.devices", "Devices", .whole = true}, settings->devices,
                  false);
    else
        add_panel(plots,
                  (PlotPanel){"env.target_share", "Share of the map in the target", .whole = false},
                  settings->target_share, fixed->targets.count > 0);
    add_panel(plots, (PlotPanel){"env.budget", "Flying time (steps)", .whole = true},
              settings->budget, fixed->budgets.count > 0);
}

// Measuring ---------------------------------------------------------------------------------------

// Each episode's metrics are `stride` floats after those of the one before.
static PlotPoint summarize(const float *metrics, size_t stride, int episodes) {
    PlotPoint point = {0};
    double *scores = NEW_ARRAY(double, episodes);
    for (int i = 0; i < episodes; i++, metrics += stride) {
        point.landed += metrics[UAV_METRIC_LANDED];
        point.collected += metrics[UAV_METRIC_COLLECTED];
        scores[i] = metrics[UAV_METRIC_SCORE];
    }
    point.landed /= episodes;
    point.collected /= episodes;
    point.score = stats_summarize(scores, episodes, STATS_CURVE_RESAMPLES).mean;
    if (point.score.low < 0) point.score.low = 0;
    if (point.score.high > 1) point.score.high = 1;
    free(scores);
    return point;
}

static bool measure_policy(PlotPoint *point, const Trained *trained, ScoreSetup setup, Error *err) {
    Buffer results = {0};
    Scores scores;
    setup.results = &results;
    bool ok = scores_measure(&scores, trained, &setup, err);
    if (ok)
        *point = summarize((const float *)results.data + EPISODE_METRICS,
                           results.size / sizeof(float) / (size_t)setup.episodes, setup.episodes);
    buffer_free(&results);
    return ok;
}

static bool measure_pilot(PlotPoint *point, const Mission *mission, PilotKind kind,
                          const ScoreSetup *setup, Error *err) {
    Pilot *pilot = pilot_new(mission, kind);
    if (!pilot) return failure(err, "not enough memory to fly the simple policies");
    float(*metrics)[UAV_METRICS] = memory_zeroed((size_t)setup->episodes, sizeof *metrics);
    EvaluatorSetup test = {.seed = setup->seed, .purpose = RONDO_TEST};
    for (int i = 0; i < setup->episodes; i++)
        pilot_fly(pilot, metrics[i], evaluator_episode_seed(&test, (uint32_t)i), setup->max_steps);
    *point = summarize((const float *)metrics, UAV_METRICS, setup->episodes);
    free(metrics);
    pilot_free(pilot);
    return true;
}

static bool measure(PlotPoint *points, const EvalReport *report, const char *key, double value,
                    Error *err) {
    const Task *usual = report->trained->task;
    Config config = {0};
    config_merge(&config, &usual->asked, "");
    config_set(&config, key, label_real(value).text, "");
    Trained varied = *report->trained;
    varied.task =
        task_open(usual->env, &config, usual->setup.files, (int)usual->setup.file_count, err);
    config_free(&config);
    if (!varied.task) return false;
    const Mission *mission = varied.task->handle;
    bool ok = measure_policy(&points[BY_POLICY], &varied, report->setup, err) &&
              measure_pilot(&points[BY_SCRIPT], mission, PILOT_SCRIPTED, &report->setup, err) &&
              measure_pilot(&points[BY_CHANCE], mission, PILOT_RANDOM, &report->setup, err);
    task_close(varied.task);
    return ok;
}

// Writing -----------------------------------------------------------------------------------------

static void write_csv(Buffer *out, const ScorePlots *plots, int episodes) {
    buffer_print(out, PLOT_HEADER);
    for (const PlotPanel *panel = plots->panels; panel < plots->panels + plots->count; panel++)
        for (int strategy = 0; strategy < STRATEGIES; strategy++)
            for (int i = 0; i < panel->count; i++) {
                PlotPoint point = panel->points[i][strategy];
                buffer_print(out, "%s,%g,%s,%d", panel->key, panel->values[i],
                             strategy_names[strategy], episodes);
                const double cells[] = {point.landed, point.collected, point.score.value,
                                        point.score.low, point.score.high};
                for (int k = 0; k < COUNT_OF(cells); k++)
                    buffer_print(out, isfinite(cells[k]) ? ",%.7g" : ",", cells[k]);
                buffer_print(out, "\n");
            }
}

static void add_curve(Chart *chart, const PlotPanel *panel, int strategy) {
    for (int is_line = 1; is_line >= 0; is_line--) {
        chart_series(chart, is_line ? CHART_LINE : CHART_POINTS, strategy,
                     is_line ? strategy_names[strategy] : NULL);
        for (int i = 0; i < panel->count; i++) {
            Estimate score = panel->points[i][strategy].score;
            chart_point(chart, (ChartPoint){panel->values[i], 100 * score.value,
                                            is_line ? 100 * score.low : 0,
                                            is_line ? 100 * score.high : 0});
        }
    }
}

// Random flight scores so little that it would flatten the others.
static void write_svg(Buffer *out, const ScorePlots *plots) {
    Chart charts[MAX_PANELS] = {0};
    for (int p = 0; p < plots->count; p++) {
        const PlotPanel *panel = &plots->panels[p];
        charts[p] = (Chart){.x = {.title = panel->title, .whole = panel->whole},
                            .y.title = "Score (%), with 95% interval"};
        add_curve(&charts[p], panel, BY_POLICY);
        add_curve(&charts[p], panel, BY_SCRIPT);
    }
    chart_write_svg(out, charts, plots->count);
    for (int p = 0; p < plots->count; p++) chart_free(&charts[p]);
}

// With no plots, it only checks the path.
static bool write_file(const char *path, const ScorePlots *plots, int episodes, Error *err) {
    const char *ending = strrchr(path, '.');
    bool is_svg = ending && strcasecmp(ending, ".svg") == 0;
    if (!is_svg && !(ending && strcasecmp(ending, ".csv") == 0))
        return bad_input(err, "%.900s must end in .svg or .csv", path);
    const OutputKind *kind = is_svg ? &chart_kind : &csv_kind;
    if (!plots) return output_check(path, kind, err);
    Buffer file = {0};
    if (is_svg)
        write_svg(&file, plots);
    else
        write_csv(&file, plots, episodes);
    bool ok = output_write(path, kind, &file, err);
    buffer_free(&file);
    return ok;
}

static bool check_plots(const ScorePlots *plots, const ScoreSetup *setup, Error *err) {
    if (!plots->count)
        return bad_input(err, "no setting has a range to plot; give one, as in env.budget=50-150");
    if (setup->opponent != OPPONENT_SELF)
        return bad_input(err, "the policy must fly every drone; add --opponent self");
    return setup->episodes <= STATS_MAX_SEEDS ||
           bad_input(err, "a point takes at most %d episodes", STATS_MAX_SEEDS);
}

bool uav_plots(const EvalReport *report, bool write, Error *err) {
    const Arguments *arguments = report->arguments;
    if (!options_get(arguments, "plot")) return true;
    ScorePlots plots = {0};
    plan(&plots, &((const Mission *)report->trained->task->handle)->settings);
    bool ok = check_plots(&plots, &report->setup, err);
    for (PlotPanel *panel = plots.panels; write && panel < plots.panels + plots.count; panel++)
        for (int i = 0; ok && i < panel->count; i++)
            ok = measure(panel->points[i], report, panel->key, panel->values[i], err);
    for (const Argument *item = arguments->items; ok && item < arguments->items + arguments->count;
         item++)
        if (item->name && text_equal(item->name, "plot"))
            ok = write_file(item->value, write ? &plots : NULL, report->setup.episodes, err);
    return ok;
}
