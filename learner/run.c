#include "learner/run.h"

#include <string.h>

#include "common/base/host.h"
#include "common/base/threads.h"
#include "learner/report/console.h"

static const double TICK_SECONDS = 0.1;
static const double POLL_DEVICE_SECONDS = 50e-6; // a device cannot wake this thread

_Static_assert(CONTEST_MAX_PENDING >= MAX_PENDING_EVALUATIONS + TRAINER_QUEUE,
               "each queued round may end in an evaluation");

bool run_may_go_on(Run *run, Error *err) {
    if (signals_caught())
        return failure(err, "stopped by a signal (%s)", strsignal(signals_caught()));
    return hub_check(run->hub, err);
}

void run_adopt(Run *run, const RoundResult *result) {
    size_t count = (size_t)policy_weight_count(trainer_policy(run->trainer));
    Blob *weights = blob_copy(result->weights, count * sizeof(float));
    versions_add(&run->versions,
                 &(Version){result->version, weights, blob_hash(weights), result->exploration},
                 run->experiment->shape.lag);
    blob_release(&weights);
}

// Evaluations -------------------------------------------------------------------------------------

static bool is_evaluated(const Run *run, int64_t version) {
    return run->experiment->eval_rounds > 0 && version % run->experiment->eval_rounds == 0;
}

static bool take_scores(Run *run, Error *err) {
    Contest *contest = &run->contest;
    for (Blob *blob; run->evaluating > 0 && (blob = hub_take_scores(run->hub)); run->evaluating--) {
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

static void hand_out_evaluations(Run *run) {
    while (run->evaluating < MIN(run->contest.pending_count, MAX_PENDING_EVALUATIONS))
        hub_evaluate(run->hub, &run->contest.pending[run->evaluating++]);
}

// Rounds ------------------------------------------------------------------------------------------

static ptrdiff_t place_of_round(const Run *run, int64_t round) {
    return round % TRAINER_QUEUE * run->experiment->shape.shards;
}

static bool queue_round(Run *run) {
    int shards = run->experiment->shape.shards;
    ptrdiff_t place = place_of_round(run, run_version(run)->number + trainer_queued(run->trainer));
    if (!hub_take(run->hub, run->deliveries + place)) return false;
    Segment *segments = run->segments + place;
    for (int shard = 0; shard < shards; shard++)
        segments[shard] = run->deliveries[place + shard].segment;

    double start = host_seconds();
    if (saver_make_room(run->saver, segments, shards))
        report_waited(run->report, WAIT_CHECKPOINT, host_seconds() - start);
    trainer_queue(run->trainer, segments);
    return true;
}

static void keep_states(Run *run, Delivery *deliveries) {
    for (int shard = 0; shard < run->experiment->shape.shards; shard++) {
        const Segment *segment = &deliveries[shard].segment;
        blob_release(&run->states[shard]);
        run->states[shard] =
            blob_slice(deliveries[shard].bytes, segment->state, segment->header.state_bytes);
        blob_release(&deliveries[shard].bytes);
    }
}

// The actors get the new version first, so that all else overlaps their work.
static bool collect_round(Run *run, Error *err) {
    ptrdiff_t place = place_of_round(run, run_version(run)->number);
    RoundResult result;
    if (!trainer_collect(run->trainer, &result, err)) return false;
    run_adopt(run, &result);
    hub_publish(run->hub, run_version(run), result.busy_seconds);

    if (is_evaluated(run, result.version)) contest_enter(&run->contest, run_version(run));
    if (!report_round(run->report, &result, run->segments + place, err)) return false;
    keep_states(run, run->deliveries + place);
    return true;
}

// The loop ----------------------------------------------------------------------------------------

// Does the most urgent thing that can be done, or waits until there is one.
static bool advance(Run *run, Error *err) {
    int queued = trainer_queued(run->trainer);
    bool must_save = run_save_is_due(run);
    if (queued == TRAINER_QUEUE || trainer_ready(run->trainer) || (queued > 0 && must_save))
        return collect_round(run, err);
    if (must_save) run_start_save(run);

    bool evaluations_lag = run->contest.pending_count > run->evaluating ||
                           run_version(run)->number == run->experiment->rounds;
    if (!evaluations_lag && queue_round(run)) return true;
    double start = host_seconds();
    hub_await(run->hub, evaluations_lag ? HUB_SCORES : HUB_SCORES | HUB_ROUND,
              queued > 0 ? POLL_DEVICE_SECONDS : TICK_SECONDS);
    if (queued == 0)
        report_waited(run->report, evaluations_lag ? WAIT_EVALUATION : WAIT_SEGMENTS,
                      host_seconds() - start);
    return true;
}

// A run that resumes from an earlier point leaves the later policies alone until it has caught up.
static bool has_caught_up(const Run *run) {
    return run_version(run)->number >= MIN(run->shelved_version, run->experiment->rounds);
}

static bool keep_user_informed(Run *run, Error *err) {
    if (report_progress_due(run->report)) {
        RoundsStatus status = hub_status(run->hub);
        report_progress(run->report, &status);
        run_update_page(run, &status);
    }
    return !has_caught_up(run) || (shelf_offer(&run->latest_file, run_version(run), err) &&
                                   shelf_offer(&run->best_file, &run->contest.best, err));
}

typedef enum {
    FINISHED,
    STOPPED, // from outside, and between two rounds
    BROKEN,  // the run's own state cannot be trusted
} Ending;

static Ending drain(Run *run, Error *err) {
    while (trainer_queued(run->trainer) > 0)
        if (!collect_round(run, err)) return BROKEN;
    return STOPPED;
}

static Ending work(Run *run, Error *err) {
    while (run_version(run)->number < run->experiment->rounds || run->contest.pending_count > 0) {
        if (!run_may_go_on(run, err)) return drain(run, err);
        hand_out_evaluations(run);
        if (!advance(run, err) || !take_scores(run, err) || !keep_user_informed(run, err))
            return BROKEN;
    }
    return FINISHED;
}

// A longer run would not evaluate this version, so no checkpoint may know of it.
static Ending evaluate_last_version(Run *run, Error *err) {
    run->closing = true;
    if (run->experiment->eval_rounds > 0 && !is_evaluated(run, run_version(run)->number))
        contest_enter(&run->contest, run_version(run));
    return work(run, err);
}

// The newest weights of a broken run may be on their way to infinity, so they replace nothing.
static bool write_policies(Run *run, Ending ending, Error *err) {
    return !has_caught_up(run) ||
           ((ending == BROKEN || shelf_put(&run->latest_file, run_version(run), err)) &&
            shelf_put(&run->best_file, &run->contest.best, err));
}

// The first failure is the run's. Any other is only mentioned.
static void note_outcome(Run *run, bool succeeded, const Error *cause, Error *err) {
    if (succeeded) return;
    if (run->finished)
        *err = *cause;
    else
        console_say("%s", cause->text);
    run->finished = false;
}

bool run_train(Run *run, Error *err) {
    Ending ending = work(run, err);
    if (ending != BROKEN) run_start_save(run);
    if (ending == FINISHED) ending = evaluate_last_version(run, err);

    run->finished = ending == FINISHED;
    Error cause;
    note_outcome(run, write_policies(run, ending, &cause), &cause, err);
    note_outcome(run, run_finish_save(run, &cause), &cause, err);
    if (!run->finished) hub_save_poison(run->hub, run_dir_file(&run->dir, "poison.job").text, err);
    note_outcome(run, report_finish(run->report, run->finished, &cause), &cause, err);
    if (ending == STOPPED && run->saved_version >= 0)
        console_say("saved a checkpoint; to resume: %s", run->resume_command.data);
    return run->finished;
}
