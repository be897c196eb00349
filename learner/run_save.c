#include "common/base/host.h"
#include "common/base/memory.h"
#include "learner/report/console.h"
#include "learner/run.h"

static Snapshot take_snapshot(Run *run) {
    const RunShape *shape = &run->experiment->shape;
    Snapshot snapshot = {.description = description_encode(run->description),
                         .shards = shape->shards,
                         .states = NEW_ARRAY(Blob *, shape->shards),
                         .contest = contest_copy(&run->contest)};
    if (run->report) snapshot.ledger = *report_ledger(run->report);
    experiment_resolve(&snapshot.settings, run->experiment, &run->description->env);
    state_save(trainer_state(run->trainer), &snapshot.trainer);
    for (int i = 0; i < run->versions.count; i++)
        versions_add(&snapshot.versions, &run->versions.items[i], shape->lag);
    for (int i = 0; i < shape->shards; i++) snapshot.states[i] = blob_share(run->states[i]);
    return snapshot;
}

bool run_finish_save(Run *run, Error *err) {
    if (saver_finish(run->saver, err)) return true;
    run->saved_version = -1;
    return failure_in(err, "no checkpoint was saved, and the earlier ones stand");
}

// Training goes on without it: the disk may have room again by the next one.
static void finish_or_complain(Run *run) {
    Error err;
    if (!run_finish_save(run, &err)) console_say("%s", err.text);
}

void run_start_save(Run *run) {
    CHECK(trainer_queued(run->trainer) == 0);
    finish_or_complain(run);
    if (run->saved_version == run_version(run)->number) return;
    double start = host_seconds();
    Snapshot snapshot = take_snapshot(run);
    saver_start(run->saver, &snapshot);
    run->saved_version = run_version(run)->number;
    run->saved_at = host_seconds();
    if (run->report) report_waited(run->report, WAIT_CHECKPOINT, run->saved_at - start);
}

bool run_save_is_due(Run *run) {
    if (saver_state(run->saver) == SAVER_DONE) finish_or_complain(run);
    return !run->closing && saver_state(run->saver) == SAVER_IDLE &&
           run->saved_version != run_version(run)->number &&
           host_seconds() - run->saved_at >= run->experiment->run.checkpoint_seconds;
}
