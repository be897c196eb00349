#include "learner/report/figures.h"

#include <math.h>

#include "common/base/host.h"
#include "common/base/json.h"
#include "common/base/text.h"

static Figure *add(Figures *figures, const char *name, double value) {
    CHECK(figures->count < FIGURES_MAX);
    Figure *figure = &figures->items[figures->count++];
    *figure = (Figure){.value = value};
    text_copy(figure->name, sizeof figure->name, name);
    return figure;
}

static void add_count(Figures *figures, const char *name, int64_t count) {
    add(figures, name, (double)count)->is_count = true;
}

// An environment's names hold no '.', so a prefixed one is always free.
static void add_environment_mean(Figures *figures, const char *before, const char *figure,
                                 const char *after, double mean) {
    bool clashes = text_equal(figure, "return") || text_equal(figure, "length");
    char name[FIGURE_NAME_SIZE];
    text_format(name, sizeof name, "%s%s%s%s", before, clashes ? "env." : "", figure, after);
    add(figures, name, mean);
}

static void add_gauge(Figures *figures, const char *gauge, double mean) {
    bool clashes = false;
    for (int i = 0; i < figures->count; i++) clashes |= text_equal(figures->items[i].name, gauge);
    char name[FIGURE_NAME_SIZE];
    text_format(name, sizeof name, "%s%s", clashes ? "algo." : "", gauge);
    add(figures, name, mean);
}

void figures_of_training(Figures *out, const Ledger *ledger, const Stretch *stretch,
                         const ReportSetup *setup) {
    out->count = 0;
    add_count(out, "steps", ledger->run.steps);
    add_count(out, "updates", ledger->run.updates);
    add(out, "seconds", ledger->run.seconds);
    add_count(out, "episodes", ledger->episodes);
    add(out, "return_mean", ledger_recent_mean(ledger, EPISODE_RETURN));
    add(out, "length_mean", ledger_recent_mean(ledger, EPISODE_LENGTH));
    for (int i = 0; i < setup->spaces->figure_count; i++)
        add_environment_mean(out, "", setup->spaces->figures[i], "_mean",
                             ledger_recent_mean(ledger, EPISODE_FIGURES + i));

    double updates = (double)stretch->updates;
    add(out, "learner_busy", stretch_busy(stretch));
    add(out, "steps_per_second", stretch_rate(stretch, (double)stretch->steps));
    add(out, "updates_per_second", stretch_rate(stretch, updates));
    add(out, "rss_mb", (double)host_memory_resident() / 1e6);
    if (setup->head == HEAD_EPSILON_GREEDY) add(out, "epsilon", ledger->exploration.epsilon);
    for (int i = 0; i < ledger->gauge_count; i++)
        add_gauge(out, ledger->gauge_names[i],
                  updates > 0 ? stretch->gauge_sums[i] / updates : NAN);
}

void figures_of_evaluation(Figures *out, const Evaluation *evaluation, const ReportSetup *setup) {
    out->count = 0;
    add_count(out, "steps", evaluation->steps);
    add_count(out, "episodes", setup->experiment->eval.episodes);
    add(out, "mean_return", evaluation->means[EPISODE_RETURN]);
    add(out, "stderr_return", evaluation->standard_error);
    add(out, "mean_length", evaluation->means[EPISODE_LENGTH]);
    for (int i = 0; i < setup->spaces->figure_count; i++)
        add_environment_mean(out, "mean_", setup->spaces->figures[i], "",
                             evaluation->means[EPISODE_FIGURES + i]);
}

json_t *figure_to_json(const Figure *figure) {
    if (!isfinite(figure->value)) return json_null();
    return json_made(figure->is_count ? json_integer((json_int_t)figure->value)
                                      : json_real(figure->value));
}

json_t *figures_to_json(const Figures *figures) {
    json_t *object = json_made(json_object());
    for (const Figure *f = figures->items; f < figures->items + figures->count; f++)
        json_put(object, f->name, figure_to_json(f));
    return object;
}
