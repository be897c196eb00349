#include "common/base/host.h"
#include "common/base/memory.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "learner/report/console.h"
#include "learner/run/run.h"

static const double LONG_ROUND_SECONDS = 1;

static Snapshot take_snapshot(Run *run) {
    const RunShape *shape = &run->experiment->shape;
    Snapshot snapshot = {.description = description_encode(run->description),
                         .policy = trainer_policy(run->trainer),
                         .shards = shape->shards,
                         .states = NEW_ARRAY(Blob *, shape->shards),
                         .best_policy = best_policy_copy(&run->best_policy)};
    text_copy(snapshot.arithmetic, sizeof snapshot.arithmetic, run->device->arithmetic);
    opponent_pool_copy(&snapshot.pool, &run->pool);
    if (run->report) snapshot.run_stats = *report_run_stats(run->report);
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

// Training goes on after a failed save: the disk may have room again by the next one.
static void finish_or_complain(Run *run) {
    Error err;
    double start = host_seconds();
    if (!run_finish_save(run, &err)) console_warn("%s", err.text);
    if (run->report) report_waited(run->report, WAIT_CHECKPOINT, host_seconds() - start);
}

static void plan_save(Run *run) {
    double start = host_seconds();
    Snapshot snapshot = take_snapshot(run);
    saver_plan(run->saver, &snapshot);
    if (run->report) report_waited(run->report, WAIT_CHECKPOINT, host_seconds() - start);
}

static void start_planned_save(Run *run) {
    saver_start_planned(run->saver);
    run->saved_version = run_version(run)->number;
    run->saved_at = host_seconds();
}

void run_start_save(Run *run) {
    if (run->abandoned) return; // the round's start is being saved
    CHECK(trainer_queued(run->trainer) == 0);
    finish_or_complain(run);
    if (run->saved_version == run_version(run)->number) return;
    plan_save(run);
    start_planned_save(run);
}

// The first round with updates has no earlier timing to go by, so it counts as long.
static bool round_may_be_long(const Run *run) {
    int64_t steps = (run_version(run)->number + 1) * round_steps(&run->experiment->shape);
    return run->round_seconds >= LONG_ROUND_SECONDS ||
           (report_run_stats(run->report)->run.updates == 0 &&
            steps >= trainer_plan(run->trainer)->warm_up_steps);
}

void run_prepare_interrupt(Run *run, const Segment *segments) {
    if (!run->device->is_host || trainer_queued(run->trainer) > 0) return;
    if (run->saved_version != run_version(run)->number) {
        if (!round_may_be_long(run) || saver_state(run->saver) != SAVER_IDLE) return;
        plan_save(run);
        if (!saver_plan_survives(run->saver, segments, run->experiment->shape.shards))
            start_planned_save(run);
    }
    run->device->abandoned = signals_caught;
}

void run_finish_interrupt(Run *run) {
    run->abandoned = run->device->abandoned && signals_caught();
    run->device->abandoned = NULL;
    if (saver_state(run->saver) != SAVER_PLANNED) return;
    if (run->abandoned)
        start_planned_save(run);
    else
        saver_drop_plan(run->saver);
}

bool run_save_is_due(Run *run) {
    if (saver_state(run->saver) == SAVER_DONE) finish_or_complain(run);
    return !run->closing && saver_state(run->saver) == SAVER_IDLE &&
           run->saved_version != run_version(run)->number &&
           host_seconds() - run->saved_at >= run->experiment->run.checkpoint_seconds;
}
