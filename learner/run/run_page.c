// The run's side of the live page: opening it, and telling it how things stand.
#include <stdlib.h>

#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/report/console.h"
#include "learner/run/run.h"

static const double POST_SECONDS = 0.5;

// A run that did not ask for a page can do without one.
bool run_open_page(Run *run, const RunOptions *options, Error *err) {
    const char *address = options->page;
    if (address && text_equal(address, "off")) return true;
    run->page = page_open(address, options->insecure, err);
    if (run->page)
        run->status = NEW(Status);
    else if (!address)
        console_say("there will be no live page: %s", err->text);
    return run->page || !address || failure_in(err, "--page");
}

void run_close_page(Run *run) {
    page_close(run->page);
    free(run->status);
}

static const Status *update_status(Run *run, const RoundsStatus *rounds) {
    const RunStats *run_stats = report_run_stats(run->report);
    const ReportSetup *setup = report_setup(run->report);
    Status *status = run->status;
    status->location = folder_location(&run->dir.folder);
    status->run = run_stats->run;
    status->recent = *report_recent(run->report);
    status->best = run_stats->best;
    status->limit = report_limit(run->report, rounds);
    metrics_of_training(&status->training, run_stats, &status->recent, setup);
    if (run_stats->latest.exists)
        metrics_of_evaluation(&status->evaluation, &run_stats->latest, setup);
    status->actor_count = server_list_actors(run->server, status->actors);
    return status;
}

void run_begin_page(Run *run) {
    if (!run->page) return;
    const Experiment *experiment = run->experiment;
    RunFacts facts = {.directory = run->dir.path,
                      .planned_steps = experiment->rounds * round_steps(&experiment->shape),
                      .memory_bound = run->memory_bound,
                      .actor_memory = run->actor_memory};
    experiment_resolve(&facts.settings, experiment, &run->description->env);
    RoundsStatus rounds = server_status(run->server);
    page_begin(run->page, &facts, update_status(run, &rounds));
    config_free(&facts.settings);
    console_say("watch it at %s%s", page_url(run->page),
                page_is_private(run->page) ? "" : " (as can anyone who reaches this machine)");
}

void run_update_page(Run *run, const RoundsStatus *rounds) {
    if (!run->page || host_seconds() < run->next_post) return;
    run->next_post = host_seconds() + POST_SECONDS;
    page_post(run->page, update_status(run, rounds));
}
