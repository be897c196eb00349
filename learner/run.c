#include "learner/run.h"

#include <string.h>

#include "common/base/host.h"
#include "common/base/threads.h"
#include "learner/report/console.h"

static const double TICK_SECONDS = 0.1;
static const double POLL_DEVICE_SECONDS = 50e-6; // a device cannot wake this thread

bool run_may_go_on(Run *run, Error *err) {
    if (signals_caught())
        return failure(err, "stopped by a signal (%s)", strsignal(signals_caught()));
    return hub_check(run->hub, err);
}

void run_adopt(Run *run, const RoundResult *result) {
    size_t count = (size_t)policy_weight_count(trainer_policy(run->trainer));
    Blob *weights = blob_copy(result->weights, count * sizeof(float));
    blob_release(&run->version.weights);
    run->version = (Version){result->version, weights, blob_hash(weights), result->exploration};
}

static void show_progress(Run *run) {
    if (!report_progress_due(run->report)) return;
    RoundsStatus status = hub_status(run->hub);
    report_progress(run->report, &status);
}

static void idle(Run *run, WaitKind kind, unsigned wanted) {
    double start = host_seconds();
    hub_await(run->hub, wanted, TICK_SECONDS);
    report_waited(run->report, kind, host_seconds() - start);
}

// Evaluations -------------------------------------------------------------------------------------

static bool take_scores(Run *run, Error *err) {
    Contest *contest = &run->contest;
    for (Blob *blob; contest->pending_count > 0 && (blob = hub_take_scores(run->hub));) {
        const float *scores = blob_data(blob);
        int64_t version = contest->pending[0].number;
        bool is_best = contest_score(contest, scores, (int)run->experiment->eval.episodes,
                                     episode_width(&run->description->spaces));
        bool reported = report_evaluation(run->report, version, scores, is_best, err);
        blob_release(&blob);
        if (!reported) return false;
    }
    return true;
}

static bool await_evaluations(Run *run, int most_pending, Error *err) {
    while (take_scores(run, err)) {
        if (run->contest.pending_count <= most_pending) return true;
        if (!run_may_go_on(run, err)) break;
        idle(run, WAIT_EVALUATION, HUB_SCORES);
        show_progress(run);
    }
    return false;
}

static bool evaluate(Run *run, Error *err) {
    if (!await_evaluations(run, MAX_PENDING_EVALUATIONS - 1, err)) return false;
    contest_enter(&run->contest, &run->version);
    hub_evaluate(run->hub, &run->version);
    return true;
}

static bool is_evaluated(const Run *run, int64_t version) {
    int64_t every = run->experiment->eval_rounds;
    return every > 0 && (version % every == 0 || version == run->experiment->rounds);
}

// Rounds ------------------------------------------------------------------------------------------

static ptrdiff_t place_of_round(const Run *run, int64_t round) {
    return round % TRAINER_QUEUE * run->experiment->shape.shards;
}

static bool queue_round(Run *run) {
    ptrdiff_t place = place_of_round(run, run->taken);
    if (trainer_queued(run->trainer) == TRAINER_QUEUE ||
        !hub_take(run->hub, run->deliveries + place))
        return false;
    for (int shard = 0; shard < run->experiment->shape.shards; shard++)
        run->segments[place + shard] = run->deliveries[place + shard].segment;
    trainer_queue(run->trainer, run->segments + place);
    run->taken++;
    return true;
}

// The actors get the new version first, so that all else overlaps their work.
static bool collect_round(Run *run, Error *err) {
    ptrdiff_t place = place_of_round(run, run->version.number);
    RoundResult result;
    if (!trainer_collect(run->trainer, &result, err)) return false;
    run_adopt(run, &result);
    hub_publish(run->hub, &run->version, result.busy_seconds);

    if (!report_round(run->report, &result, run->segments + place, err)) return false;
    for (int shard = 0; shard < run->experiment->shape.shards; shard++)
        blob_release(&run->deliveries[place + shard].bytes);
    return (!is_evaluated(run, result.version) || evaluate(run, err)) &&
           shelf_offer(&run->latest_file, &run->version, err);
}

// Does the most urgent thing that can be done, or waits until there is one.
static bool advance(Run *run, Error *err) {
    int queued = trainer_queued(run->trainer);
    if (queued == TRAINER_QUEUE || trainer_ready(run->trainer)) return collect_round(run, err);
    if (queue_round(run)) return true;
    if (queued > 0)
        hub_await(run->hub, HUB_ROUND, POLL_DEVICE_SECONDS);
    else
        idle(run, WAIT_SEGMENTS, HUB_ROUND | HUB_SCORES);
    return true;
}

static bool train_all_rounds(Run *run, Error *err) {
    while (run->version.number < run->experiment->rounds) {
        if (!run_may_go_on(run, err) || !advance(run, err) || !take_scores(run, err) ||
            !shelf_offer(&run->best_file, &run->contest.best, err))
            return false;
        show_progress(run);
    }
    return await_evaluations(run, 0, err);
}

// After a failure the newest weights may be on their way to infinity, so they replace nothing.
static bool write_results(Run *run, Error *err) {
    bool sound = run->finished || signals_caught();
    return (!sound || shelf_put(&run->latest_file, &run->version, err)) &&
           shelf_put(&run->best_file, &run->contest.best, err) &&
           report_finish(run->report, run->finished, err);
}

bool run_train(Run *run, Error *err) {
    run->finished = train_all_rounds(run, err);
    if (run->finished) return write_results(run, err);
    Error also;
    if (!write_results(run, &also)) console_say("%s", also.text);
    return false;
}
