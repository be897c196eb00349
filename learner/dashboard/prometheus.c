// status_write_metrics. Names that users choose appear only in labels, where any text may stand.
#include <math.h>

#include "common/base/json.h"
#include "common/base/number.h"
#include "learner/dashboard/status.h"

static void add_label(Buffer *out, const char *name, const char *text) {
    json_t *valid = json_of_text(text);
    buffer_print(out, "%s=\"", name);
    for (const char *at = json_string_value(valid); *at; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n') buffer_add(out, "\\", 1);
        buffer_add(out, *at == '\n' ? "n" : at, 1);
    }
    buffer_add(out, "\"", 1);
    json_decref(valid);
}

// A value that does not exist yet has no line. `labels` are names and values in turn, then NULL.
static void add_sample(Buffer *out, const char *name, const char *const *labels, double value) {
    if (!isfinite(value)) return;
    buffer_print(out, "rondo_%s", name);
    for (int i = 0; labels && labels[i]; i += 2) {
        buffer_print(out, i ? "," : "{");
        add_label(out, labels[i], labels[i + 1] ? labels[i + 1] : "");
    }
    buffer_print(out, "%s %s\n", labels ? "}" : "", label_real(value).text);
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void add_family(Buffer *out, const char *name, const char *help) {
    buffer_print(out, "# HELP rondo_%s %s\n# TYPE rondo_%s %s\n", name, help, name,
                 text_ends_with(name, "_total") ? "counter" : "gauge");
}

static void add_single(Buffer *out, const char *name, const char *help, double value) {
    add_family(out, name, help);
    add_sample(out, name, NULL, value);
}

static void add_metrics(Buffer *out, const char *name, const char *help, const Metrics *metrics) {
    add_family(out, name, help);
    for (const Metric *metric = metrics->items; metric < metrics->items + metrics->count; metric++)
        add_sample(out, name, LABELS("figure", metric->name), metric->value);
}

static void add_counters(Buffer *out, const Interval *run, const Interval *resumed) {
    static const char *const causes[WAIT_KINDS] = {"actors", "evaluation", "checkpoint"};
    add_single(out, "steps_total", "Steps trained on since the learner started.",
               (double)(run->steps - resumed->steps));
    add_single(out, "updates_total", "Updates of the weights since the learner started.",
               (double)(run->updates - resumed->updates));
    add_single(out, "seconds_total", "Time spent training.", run->seconds - resumed->seconds);
    add_single(out, "busy_seconds_total", "Time spent on updates.",
               run->busy_seconds - resumed->busy_seconds);
    add_family(out, "wait_seconds_total", "Time in which the learner had nothing to compute.");
    for (int i = 0; i < WAIT_KINDS; i++)
        add_sample(out, "wait_seconds_total", LABELS("for", causes[i]),
                   run->waited_seconds[i] - resumed->waited_seconds[i]);
}

static void add_actor_count(Buffer *out, int count) {
    add_single(out, "actors", "Actors that have joined.", count);
}

static void add_actors(Buffer *out, const Status *status) {
    static const char *const families[][2] = {
        {"actor_threads", "An actor's threads."},
        {"actor_shards", "The shards that it holds."},
        {"actor_segments_total", "The segments that it has delivered since it joined."},
        {"actor_segment_seconds", "How long one of its threads takes for a segment."},
    };
    add_actor_count(out, status->actor_count);
    for (int i = 0; i < COUNT_OF(families); i++) {
        add_family(out, families[i][0], families[i][1]);
        for (const ActorStatus *a = status->actors; a < status->actors + status->actor_count; a++) {
            double values[] = {a->work.threads, a->work.shards, (double)a->work.segments,
                               a->work.segment_seconds > 0 ? a->work.segment_seconds : NAN};
            Label id = label_real(a->id); // names need not differ
            add_sample(out, families[i][0], LABELS("actor", a->name, "line", id.text), values[i]);
        }
    }
}

void status_write_starting_metrics(Buffer *out) {
    add_counters(out, &(Interval){0}, &(Interval){0});
    add_actor_count(out, 0);
}

void status_write_metrics(Buffer *out, const Status *status, const Interval *resumed,
                          const RunFacts *facts) {
    const Config *settings = &facts->settings;
    add_family(out, "run_info", "What is being trained.");
    add_sample(out, "run_info",
               LABELS("run", facts->directory.text, "algorithm", config_get(settings, "algo.name"),
                      "env", config_get(settings, "env.name"), "device",
                      config_get(settings, "run.device")),
               1);
    add_single(out, "steps", "Steps of the whole run.", (double)status->run.steps);
    add_single(out, "planned_steps", "Steps at which the run ends.", (double)facts->planned_steps);
    add_single(out, "updates", "Updates of the whole run.", (double)status->run.updates);
    add_counters(out, &status->run, resumed);
    add_family(out, "limit", "What keeps the run from going faster.");
    add_sample(out, "limit", LABELS("by", limit_words[status->limit].name), 1);
    add_metrics(out, "training", "The values of metrics.jsonl, over the last few seconds.",
                &status->training);
    add_metrics(out, "evaluation", "The metrics of the latest evaluation.", &status->evaluation);
    add_single(out, "best_return", "The mean return of the best policy's evaluation.",
               status->best.exists ? status->best.means[EPISODE_RETURN] : NAN);
    add_actors(out, status);
}
