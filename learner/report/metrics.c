#include "learner/report/metrics.h"

#include <math.h>

#include "common/base/host.h"
#include "common/base/json.h"
#include "common/base/text.h"

static Metric *add(Metrics *metrics, const char *name, double value) {
    CHECK(metrics->count < METRICS_MAX);
    Metric *metric = &metrics->items[metrics->count++];
    *metric = (Metric){.value = value};
    text_copy(metric->name, sizeof metric->name, name);
    return metric;
}

static void add_count(Metrics *metrics, const char *name, int64_t count) {
    add(metrics, name, (double)count)->is_count = true;
}

// An environment's names hold no '.', so a prefixed one is always free.
static void add_environment_mean(Metrics *metrics, const char *before, const char *metric,
                                 const char *after, double mean) {
    bool clashes = text_equal(metric, "return") || text_equal(metric, "length");
    char name[METRIC_NAME_SIZE];
    text_format(name, sizeof name, "%s%s%s%s", before, clashes ? "env." : "", metric, after);
    add(metrics, name, mean);
}

static void add_unclashing(Metrics *metrics, const char *prefix, const char *wanted, double value) {
    bool clashes = false;
    for (int i = 0; i < metrics->count; i++) clashes |= text_equal(metrics->items[i].name, wanted);
    char name[METRIC_NAME_SIZE];
    text_format(name, sizeof name, "%s%s", clashes ? prefix : "", wanted);
    add(metrics, name, value);
}

void metrics_of_training(Metrics *out, const RunStats *run_stats, const Interval *interval,
                         const ReportSetup *setup) {
    out->count = 0;
    add_count(out, "steps", run_stats->run.steps);
    add_count(out, "updates", run_stats->run.updates);
    add(out, "seconds", run_stats->run.seconds);
    add_count(out, "episodes", run_stats->episodes);
    add(out, "return_mean", run_stats_recent_mean(run_stats, EPISODE_RETURN));
    add(out, "recent_return", run_stats_recent_return(run_stats));
    add(out, "length_mean", run_stats_recent_mean(run_stats, EPISODE_LENGTH));
    for (int i = 0; i < setup->spaces->metric_count; i++)
        add_environment_mean(out, "", setup->spaces->metrics[i], "_mean",
                             run_stats_recent_mean(run_stats, EPISODE_METRICS + i));

    double updates = (double)interval->updates;
    add(out, "learner_busy", interval_busy(interval));
    add(out, "steps_per_second", interval_rate(interval, (double)interval->steps));
    add(out, "updates_per_second", interval_rate(interval, updates));
    add(out, "rss_mb", (double)host_memory_resident() / 1e6);
    if (setup->head == HEAD_EPSILON_GREEDY) add(out, "epsilon", run_stats->exploration.epsilon);
    for (int i = 0; i < run_stats->train_metric_count; i++)
        add_unclashing(out, "algo.", run_stats->train_metric_names[i],
                       updates > 0 ? interval->train_metric_sums[i] / updates : NAN);
}

static void add_sides(Metrics *metrics, const EvalSummary *match) {
    for (int i = 0; i < MATCH_METRICS; i++) {
        MatchMetric metric = match_metric(match->sides, i);
        add(metrics, metric.name, metric.value)->is_count = metric.is_count;
    }
}

void metrics_of_evaluation(Metrics *out, const EvalSummary *evaluation, const ReportSetup *setup) {
    out->count = 0;
    add_count(out, "steps", evaluation->steps);
    add_count(out, "episodes", setup->experiment->eval.episodes);
    add(out, "mean_return", evaluation->means[EPISODE_RETURN]);
    add(out, "stderr_return", evaluation->standard_error);
    add(out, "mean_length", evaluation->means[EPISODE_LENGTH]);
    for (int i = 0; i < setup->spaces->metric_count; i++)
        add_environment_mean(out, "mean_", setup->spaces->metrics[i], "",
                             evaluation->means[EPISODE_METRICS + i]);
    if (eval_summary_is_match(evaluation)) add_sides(out, evaluation);
}

void metrics_of_episode(Metrics *out, int64_t number, int64_t steps, const float *results,
                        const Spaces *spaces) {
    out->count = 0;
    add_count(out, "episode", number);
    add_count(out, "steps", steps);
    add(out, "return", results[EPISODE_RETURN]);
    // An actor reports it, so it may be any number.
    add(out, "length", results[EPISODE_LENGTH])->is_count = fabsf(results[EPISODE_LENGTH]) < 1e18f;
    for (int i = 0; i < spaces->metric_count; i++)
        add_unclashing(out, "env.", spaces->metrics[i], results[EPISODE_METRICS + i]);
}

json_t *best_evaluation_to_json(const EvalSummary *best) {
    if (!best->exists) return json_null();
    Metrics metrics = {0};
    add_count(&metrics, "steps", best->steps);
    add(&metrics, "mean_return", best->means[EPISODE_RETURN]);
    if (eval_summary_is_match(best)) add_sides(&metrics, best);
    return metrics_to_json(&metrics);
}

json_t *metrics_to_json(const Metrics *metrics) {
    json_t *object = json_made(json_object());
    for (const Metric *metric = metrics->items; metric < metrics->items + metrics->count; metric++)
        json_put(object, metric->name,
                 metric->is_count ? json_integer((json_int_t)metric->value)
                                  : json_of_number(metric->value));
    return object;
}
