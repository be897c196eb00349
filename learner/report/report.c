#include "learner/report/report.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/host.h"
#include "common/base/json.h"
#include "common/base/memory.h"
#include "learner/report/console.h"
#include "learner/report/events.h"
#include "learner/report/figures.h"
#include "learner/report/journal.h"
#include "learner/report/progress.h"

static const double LOOK_SECONDS = 0.1; // between looks at the actors, and redraws of a live line
static const double PLAIN_LINE_SECONDS = 5;
static const double RECENT_SECONDS = 2; // the progress line averages over one to two of these

struct Report {
    ReportSetup setup;
    Ledger ledger;
    Journal journals[JOURNAL_KINDS];
    Events events;
    Stretch recent, next_recent;  // the second began later, and takes over in its turn
    Stretch recent_rounds;        // `recent` as the last round ended
    RoundsStatus status;          // the last that had any actors
    double counted_at;            // the sums hold the time up to here
    double next_look, next_plain; // all three in host_seconds
    bool is_live, has_trained;
};

Report *report_open(const ReportSetup *setup, Error *err) {
    Report *report = NEW(Report);
    report->setup = *setup;
    if (setup->resumed) report->ledger = *setup->resumed;
    report->is_live = console_is_live();
    for (int i = 0; i < JOURNAL_KINDS; i++) {
        Path path = path_join(setup->directory, journal_names[i]);
        if (journal_open(&report->journals[i], path, &report->ledger.journal_bytes[i], err))
            continue;
        report_close(report);
        return NULL;
    }
    if (!events_open(&report->events, setup->directory, &report->ledger, err)) {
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
    for (int i = 0; i < JOURNAL_KINDS; i++) journal_close(&report->journals[i]);
    events_close(&report->events);
    free(report);
}

const Ledger *report_ledger(const Report *report) { return &report->ledger; }
const ReportSetup *report_setup(const Report *report) { return &report->setup; }

// The round under way has taken time and given no steps yet, so it counts only once it is overdue.
const Stretch *report_recent(const Report *report) {
    const Stretch *whole = &report->recent_rounds;
    double since = report->recent.seconds - whole->seconds;
    bool on_time = whole->rounds > 0 && since * (double)whole->rounds <= 2 * whole->seconds;
    return on_time ? whole : &report->recent;
}

// Adds to every sum, along with the time that has passed.
static void count(Report *report, Stretch part) {
    double now = host_seconds();
    part.seconds = now - report->counted_at;
    report->counted_at = now;
    stretch_add(&report->ledger.run, &part);
    stretch_add(&report->ledger.line, &part);
    stretch_add(&report->recent, &part);
    stretch_add(&report->next_recent, &part);
}

static json_t *metrics_of(const Report *report, const Stretch *stretch) {
    Figures figures;
    figures_of_training(&figures, &report->ledger, stretch, &report->setup);
    return figures_to_json(&figures);
}

static bool write_metrics(Report *report, Error *err) {
    Figures figures;
    figures_of_training(&figures, &report->ledger, &report->ledger.line, &report->setup);
    report->ledger.line = (Stretch){0};
    return journal_append(&report->journals[JOURNAL_METRICS], figures_to_json(&figures), err) &&
           events_append(&report->events, JOURNAL_METRICS, report->ledger.run.steps, &figures, err);
}

bool report_round(Report *report, const RoundResult *result, const Segment *segments, Error *err) {
    const Experiment *experiment = report->setup.experiment;
    Ledger *ledger = &report->ledger;
    report->has_trained = true;
    bool was_repeatable = !ledger->episodes_lost;
    count(report, ledger_note_round(ledger, result, segments, &experiment->shape,
                                    episode_width(report->setup.spaces)));
    if (was_repeatable && ledger->episodes_lost)
        console_say("an environment could not be restored, and its open episodes were cut short: "
                    "this run is no longer exactly repeatable");

    if (report->next_recent.seconds >= RECENT_SECONDS) {
        report->recent = report->next_recent;
        report->next_recent = (Stretch){0};
    }
    report->recent_rounds = report->recent;
    // However short the run, its closing words must know of the actors.
    if (report->status.actors == 0) report->next_look = report->counted_at;
    return result->version % experiment->run.log_rounds != 0 || write_metrics(report, err);
}

bool report_evaluation(Report *report, int64_t version, const float *scores, bool is_best,
                       Error *err) {
    const Experiment *experiment = report->setup.experiment;
    Ledger *ledger = &report->ledger;
    ledger->latest = evaluation_of(version * round_steps(&experiment->shape), scores,
                                   experiment->eval.episodes, episode_width(report->setup.spaces));
    if (is_best) ledger->best = ledger->latest;

    Figures figures;
    figures_of_evaluation(&figures, &ledger->latest, &report->setup);
    json_t *line = figures_to_json(&figures);
    json_put(line, "best", json_boolean(is_best));
    figures.items[figures.count++] = (Figure){.name = "best", .value = is_best};
    return journal_append(&report->journals[JOURNAL_EVALUATIONS], line, err) &&
           events_append(&report->events, JOURNAL_EVALUATIONS, ledger->latest.steps, &figures, err);
}

void report_waited(Report *report, WaitKind kind, double seconds) {
    Stretch wait = {0};
    wait.waited_seconds[kind] = seconds;
    count(report, wait);
}

bool report_progress_due(const Report *report) { return host_seconds() >= report->next_look; }

static void show_progress(const Report *report, const Stretch *stretch, Limit limit) {
    int64_t rounds = report->setup.experiment->rounds;
    console_progress(progress_line(&report->ledger, stretch, rounds, limit).text);
}

void report_progress(Report *report, const RoundsStatus *status) {
    count(report, (Stretch){0});
    double now = report->counted_at;
    report->next_look = now + LOOK_SECONDS;
    if (status->actors > 0) report->status = *status;
    if (!report->is_live && now < report->next_plain) return;
    report->next_plain = now + PLAIN_LINE_SECONDS;
    const Stretch *recent = report_recent(report);
    show_progress(report, recent, limit_find(recent, status, &report->setup.experiment->shape));
}

static json_t *best_to_json(const Evaluation *best) {
    if (!best->exists) return json_null();
    Figure score = {.value = best->means[EPISODE_RETURN]};
    return json_made(json_pack("{sIso}", "steps", (json_int_t)best->steps, "mean_return",
                               figure_to_json(&score)));
}

static Path summary_path(const Report *report) {
    return path_join(report->setup.directory, "summary.json");
}

static bool write_summary(const Report *report, Limit limit, bool finished, Error *err) {
    const Ledger *ledger = &report->ledger;
    json_t *summary = metrics_of(report, &ledger->run);
    bool repeatable = !ledger->episodes_lost && !report->setup.unrepeatable;
    json_t *more = json_made(
        json_pack("{sssbsbsossss}", "device", report->setup.device->name, "finished", finished,
                  "repeatable", repeatable, "best_evaluation", best_to_json(&ledger->best), "limit",
                  limit_words[limit].name, "advice", limit_words[limit].advice));
    for (int i = 0; i < WAIT_KINDS; i++) {
        double seconds = fmin(fmax(ledger->run.waited_seconds[i], 0), 1e15);
        json_put(more, wait_names[i], json_real(seconds));
    }
    CHECK(json_object_set_new(more, "update_multiply_adds",
                              json_real(report->setup.multiply_adds)) == 0);
    CHECK(json_object_update(summary, more) == 0);
    json_decref(more);
    return journal_write_whole(summary_path(report), summary, err);
}

// The summary of a run that had finished before this start, or NULL.
static json_t *earlier_summary(const Report *report) {
    if (report->has_trained) return NULL;
    json_t *summary = json_load_file(summary_path(report).text, 0, NULL);
    if (json_is_true(json_object_get(summary, "finished")) &&
        json_integer_value(json_object_get(summary, "steps")) == report->ledger.run.steps)
        return summary;
    json_decref(summary);
    return NULL;
}

bool report_finish(Report *report, bool finished, Error *err) {
    Ledger *ledger = &report->ledger;
    count(report, (Stretch){0});
    if (ledger->line.rounds > 0 && !write_metrics(report, err)) return false;
    json_t *earlier = finished ? earlier_summary(report) : NULL;
    if (earlier) {
        console_say("the run had already finished; a larger run.steps extends it");
        return journal_write_whole(summary_path(report), earlier, err);
    }
    Limit limit = limit_find(&ledger->run, &report->status, &report->setup.experiment->shape);
    show_progress(report, &ledger->run, limit);
    console_finish();
    progress_say_closing(ledger, limit, finished);
    return write_summary(report, limit, finished, err);
}
