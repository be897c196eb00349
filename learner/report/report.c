#include "learner/report/report.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/host.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "learner/report/console.h"
#include "learner/report/cores.h"
#include "learner/report/episode_log.h"
#include "learner/report/events.h"
#include "learner/report/jsonl_log.h"
#include "learner/report/metrics.h"
#include "learner/report/progress.h"

static const double LOOK_SECONDS = 0.1; // between looks at the actors, and redraws of a live line
static const double PLAIN_LINE_SECONDS = 5;
static const double RECENT_SECONDS = 2; // the progress line averages over one to two of these

static const char SUMMARY[] = "summary.json";
enum { SUMMARY_MAX_BYTES = 1 << 16 };

struct Report {
    ReportSetup setup;
    RunStats run_stats;
    JsonlLog jsonl_logs[JSONL_LOG_KINDS];
    Events events;
    EpisodeLog episodes;
    Interval recent,
        next_recent;        // staggered windows: the second replaces the first every RECENT_SECONDS
    Interval recent_rounds; // `recent` as the last round ended
    Interval since_warm_up; // if that ended after this start
    RoundsStatus status;    // the last that had any actors
    double counted_at;      // the sums hold the time up to here
    double next_look, next_plain; // all three in host_seconds
    CoreEstimate cores;
    bool is_live, has_trained, has_warmed_up;
};

// A standard error needs several independent episodes.
static void drop_invalid_errors(Report *report) {
    if (report->setup.experiment->eval.episodes > 1 && !report->setup.episodes_overlap) return;
    report->run_stats.latest.standard_error = report->run_stats.best.standard_error = NAN;
}

Report *report_open(const ReportSetup *setup, Error *err) {
    Report *report = NEW(Report);
    report->setup = *setup;
    if (setup->resumed) report->run_stats = *setup->resumed;
    drop_invalid_errors(report);
    report->is_live = console_is_live();
    report->events.steps_before = setup->experiment->run.steps_before;
    RunStats *run_stats = &report->run_stats;
    bool opened = true;
    for (int i = 0; opened && i < JSONL_LOG_KINDS; i++)
        opened = jsonl_log_open(&report->jsonl_logs[i], setup->directory, jsonl_log_names[i],
                                &run_stats->jsonl_log_bytes[i], err);
    if (!opened ||
        !episode_log_open(&report->episodes, setup->directory, run_stats->episodes, err) ||
        !events_open(&report->events, setup->directory, run_stats, err)) {
        report_close(report);
        return NULL;
    }
    report->counted_at = host_seconds();
    report->next_look = report->counted_at + LOOK_SECONDS;
    report->next_plain = report->counted_at + PLAIN_LINE_SECONDS;
    return report;
}

void report_close(Report *report) {
    if (!report) return;
    console_finish();
    for (int i = 0; i < JSONL_LOG_KINDS; i++) jsonl_log_close(&report->jsonl_logs[i]);
    events_close(&report->events);
    episode_log_close(&report->episodes);
    free(report);
}

void report_sync(const Folder *run) {
    for (int i = 0; i < JSONL_LOG_KINDS; i++) folder_sync(run, jsonl_log_names[i]);
    folder_sync(run, EPISODE_LOG_NAME);
    events_sync(run);
}

const RunStats *report_run_stats(const Report *report) { return &report->run_stats; }
const ReportSetup *report_setup(const Report *report) { return &report->setup; }

// The round under way has taken time and given no steps yet, so it counts only once it is overdue.
const Interval *report_recent(const Report *report) {
    const Interval *whole = &report->recent_rounds;
    double since = report->recent.seconds - whole->seconds;
    bool on_time = whole->rounds > 0 && since * (double)whole->rounds <= 2 * whole->seconds;
    return on_time ? whole : &report->recent;
}

// Adds to every sum, along with the time that has passed.
static void count(Report *report, Interval part) {
    double now = host_seconds();
    part.seconds = now - report->counted_at;
    report->counted_at = now;
    interval_add(&report->run_stats.run, &part);
    interval_add(&report->run_stats.line, &part);
    interval_add(&report->recent, &part);
    interval_add(&report->next_recent, &part);
    if (report->has_warmed_up) interval_add(&report->since_warm_up, &part);
}

static bool write_metrics(Report *report, Error *err) {
    Metrics metrics;
    metrics_of_training(&metrics, &report->run_stats, &report->run_stats.line, &report->setup);
    report->run_stats.line = (Interval){0};
    return jsonl_log_append(&report->jsonl_logs[JSONL_LOG_METRICS], metrics_to_json(&metrics),
                            err) &&
           events_append(&report->events, JSONL_LOG_METRICS, report->run_stats.run.steps, &metrics,
                         err);
}

bool report_round(Report *report, const RoundResult *result, const Segment *segments, Error *err) {
    const Experiment *experiment = report->setup.experiment;
    RunStats *run_stats = &report->run_stats;
    report->has_trained = true;
    cores_note_round(&report->cores, result->busy_seconds);
    bool was_repeatable = !run_stats->episodes_lost;
    int64_t episodes_before = run_stats->episodes;
    bool ends_warm_up = run_stats->run.updates == 0 && result->updates > 0;
    count(report, run_stats_note_round(run_stats, result, segments, &experiment->shape,
                                       episode_width(report->setup.spaces)));
    if (was_repeatable && run_stats->episodes_lost)
        console_warn("an environment could not be restored, and its open episodes were cut short: "
                     "this run is no longer exactly repeatable");

    // The pace of the warm-up says nothing of the run's.
    if (ends_warm_up) {
        report->recent = report->next_recent = (Interval){0};
        report->has_warmed_up = true;
    } else if (report->next_recent.seconds >= RECENT_SECONDS) {
        report->recent = report->next_recent;
        report->next_recent = (Interval){0};
    }
    report->recent_rounds = report->recent;
    // Poll the actors at once, so that even a very short run's summary knows of them.
    if (report->status.actors == 0) report->next_look = report->counted_at;
    episode_log_round(&report->episodes, episodes_before, run_stats->run.steps, segments,
                      experiment->shape.shards, report->setup.spaces);
    return result->version % experiment->run.log_rounds != 0 || write_metrics(report, err);
}

bool report_evaluation(Report *report, int64_t version, const float *scores, bool is_best,
                       Error *err) {
    const Experiment *experiment = report->setup.experiment;
    RunStats *run_stats = &report->run_stats;
    int width = evaluation_width(report->setup.spaces, experiment->eval_opponent);
    run_stats->latest = eval_summary_of(version * round_steps(&experiment->shape), scores,
                                        experiment->eval.episodes, width);
    for (int side = 0; experiment->eval_opponent != OPPONENT_SELF && side < SIDES; side++)
        run_stats->latest.sides[side] =
            side_results(side, scores, experiment->eval.episodes, width);
    if (is_best) run_stats->best = run_stats->latest;
    drop_invalid_errors(report);

    Metrics metrics;
    metrics_of_evaluation(&metrics, &run_stats->latest, &report->setup);
    json_t *line = metrics_to_json(&metrics);
    json_put(line, "best", json_boolean(is_best));
    int64_t cut = 0;
    for (int64_t i = 0; i < experiment->eval.episodes; i++)
        cut += scores[i * width + EPISODE_LENGTH] >= (float)experiment_eval_max_steps(experiment);
    if (cut) json_put(line, "cut_episodes", json_integer(cut));
    metrics.items[metrics.count++] = (Metric){.name = "best", .value = is_best};
    if (cut)
        metrics.items[metrics.count++] = (Metric){.name = "cut_episodes", .value = (double)cut};
    return jsonl_log_append(&report->jsonl_logs[JSONL_LOG_EVALUATIONS], line, err) &&
           events_append(&report->events, JSONL_LOG_EVALUATIONS, run_stats->latest.steps, &metrics,
                         err);
}

void report_waited(Report *report, WaitKind kind, double seconds) {
    Interval wait = {0};
    wait.waited_seconds[kind] = seconds;
    count(report, wait);
}

void report_held(Report *report, double seconds) { report->counted_at += seconds; }

Limit report_limit(const Report *report, const RoundsStatus *status) {
    // The warm-up ends with the round after the first updates, the first that is timed afresh.
    bool is_untimed = report->has_warmed_up && report->since_warm_up.rounds == 0;
    return limit_find(report_recent(report), is_untimed ? 0 : report->run_stats.run.updates, status,
                      &report->setup.experiment->shape);
}

bool report_progress_due(const Report *report) { return host_seconds() >= report->next_look; }

static void show_progress(const Report *report, const Interval *interval, Limit limit) {
    int64_t rounds = report->setup.experiment->rounds;
    console_progress(progress_line(&report->run_stats, interval, rounds, limit).text);
}

void report_progress(Report *report, const RoundsStatus *status) {
    count(report, (Interval){0});
    double now = report->counted_at;
    report->next_look = now + LOOK_SECONDS;
    if (status->actors > 0) report->status = *status;
    cores_advise(&report->cores, status, &report->setup.experiment->shape);
    if (!report->is_live && now < report->next_plain) return;
    report->next_plain = now + PLAIN_LINE_SECONDS;
    show_progress(report, report_recent(report), report_limit(report, status));
}

static bool write_summary(const Report *report, Limit limit, bool finished, Error *err) {
    const RunStats *run_stats = &report->run_stats;
    Metrics metrics;
    metrics_of_training(&metrics, run_stats, &run_stats->run, &report->setup);
    json_t *summary = metrics_to_json(&metrics);
    bool repeatable = !run_stats->episodes_lost && !report->setup.unrepeatable;
    json_t *more = json_made(json_pack(
        "{sssbsbsossss}", "device", report->setup.device->name, "finished", finished, "repeatable",
        repeatable, "best_evaluation", best_evaluation_to_json(&run_stats->best), "limit",
        limit_words[limit].name, "advice", limit_words[limit].advice));
    for (int i = 0; i < WAIT_KINDS; i++) {
        double seconds = fmin(fmax(run_stats->run.waited_seconds[i], 0), 1e15);
        json_put(more, wait_names[i], json_real(seconds));
    }
    json_put(more, "arithmetic", json_string(report->setup.device->arithmetic));
    json_put(more, "update_multiply_adds", json_real(report->setup.multiply_adds));
    CHECK(json_object_update(summary, more) == 0);
    json_decref(more);
    return jsonl_log_write_whole(report->setup.directory, SUMMARY, summary, err);
}

// The summary of a run that had finished before this start, or NULL.
static json_t *earlier_summary(const Report *report) {
    if (report->has_trained) return NULL;
    Buffer text = {0};
    Error unreadable;
    bool found =
        folder_read(&text, report->setup.directory, SUMMARY, SUMMARY_MAX_BYTES, &unreadable);
    json_t *summary = found ? json_loadb(text.data, text.size, 0, NULL) : NULL;
    buffer_free(&text);
    if (json_is_true(json_object_get(summary, "finished")) &&
        json_integer_value(json_object_get(summary, "steps")) == report->run_stats.run.steps)
        return summary;
    json_decref(summary);
    return NULL;
}

bool report_finish(Report *report, bool finished, Error *err) {
    RunStats *run_stats = &report->run_stats;
    count(report, (Interval){0});
    bool logged = run_stats->line.rounds == 0 || write_metrics(report, err);
    json_t *earlier = finished ? earlier_summary(report) : NULL;
    if (earlier) {
        console_say("the run had already finished; a larger run.steps extends it");
        return jsonl_log_write_whole(report->setup.directory, SUMMARY, earlier, err) && logged;
    }
    const Interval *timed =
        report->since_warm_up.rounds > 0 ? &report->since_warm_up : &run_stats->run;
    Limit limit = limit_find(timed, run_stats->run.updates, &report->status,
                             &report->setup.experiment->shape);
    show_progress(report, &run_stats->run, limit);
    console_finish();
    progress_say_closing(run_stats, limit, finished);
    return write_summary(report, limit, finished, err) && logged;
}
