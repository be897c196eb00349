#include "learner/run/run.h"

#include <math.h>
#include <string.h>

#include "common/base/host.h"
#include "common/base/signals.h"
#include "learner/report/console.h"
#include "learner/report/job_lines.h"
#include "learner/report/run_stats.h"

static const double TICK_SECONDS = 0.1;
static const double POLL_DEVICE_SECONDS = 50e-6; // a device cannot wake this thread

_Static_assert(BEST_POLICY_MAX_PENDING >= MAX_PENDING_EVALUATIONS + TRAINER_QUEUE,
               "each queued round may end in an evaluation");

// A report or a policy file that cannot be written does not corrupt the run's state. So the round
// is completed, and the run stops with a checkpoint.
static void note_write(Run *run, bool written, const Error *cause) {
    if (written || run->write_failed) return;
    run->write_failed = true;
    run->write_failure = *cause;
}

static bool check_writes(const Run *run, Error *err) {
    if (run->write_failed) *err = run->write_failure;
    return !run->write_failed;
}

bool run_may_go_on(Run *run, Error *err) {
    if (signals_caught())
        return failure(err, "stopped by a signal (%s)", strsignal(signals_caught()));
    return check_writes(run, err) && run_control_allows(run, err) && server_check(run->server, err);
}

void run_add_version(Run *run, const RoundResult *result) {
    size_t count = (size_t)policy_weight_count(trainer_policy(run->trainer));
    Blob *weights = blob_copy(result->weights, count * sizeof(float));
    versions_add(&run->versions,
                 &(Version){result->version, weights, blob_hash(weights), result->exploration},
                 run->experiment->shape.lag);
    opponent_pool_offer(&run->pool, run_version(run), run->experiment);
    blob_release(&weights);
}

// Evaluations -------------------------------------------------------------------------------------

static bool is_evaluated(const Run *run, int64_t version) {
    return run->experiment->eval_rounds > 0 && version % run->experiment->eval_rounds == 0;
}

// If episodes never end, an evaluation needs eval.max_steps, which only the user can choose.
static void queue_evaluation(Run *run) {
    if (!run->description->endless || run->experiment->eval.max_steps > 0 ||
        report_run_stats(run->report)->episodes > 0) {
        best_policy_add_pending(&run->best_policy, run_version(run));
    } else if (!run->told_endless) {
        run->told_endless = true;
        console_warn(
            "no episode has ended yet, so evaluations wait for one; if none ever will, set "
            "eval.max_steps, or give the environment a time limit");
    }
}

// As in a zero-sum game that its first random steps did not give away.
static bool returns_cancel(Run *run, const float *scores, int width) {
    bool cancel = run->description->spaces.agents > 1;
    for (int64_t i = 0; i < run->experiment->eval.episodes; i++)
        cancel &= fabsf(scores[i * width + EPISODE_RETURN]) < 1e-6f;
    if (cancel && !run->told_no_return)
        console_warn(
            "the agents' mean return was 0 in every episode of an evaluation, so the later "
            "policy counts as better; if two play against each other, use the preset "
            "selfplay, or eval.opponent=scripted");
    run->told_no_return |= cancel;
    return cancel;
}

static bool score_version(Run *run, const float *scores) {
    OpponentKind opponent = run->experiment->eval_opponent;
    int episodes = (int)run->experiment->eval.episodes;
    int width = evaluation_width(&run->description->spaces, opponent);
    if (opponent == OPPONENT_SELF && !returns_cancel(run, scores, width))
        return best_policy_score(&run->best_policy, scores, episodes, width);
    EvalSummary summary = eval_summary_of(0, scores, episodes, width);
    return best_policy_score_match(&run->best_policy, summary.means[EPISODE_RETURN],
                                   summary.standard_error);
}

static void take_scores(Run *run) {
    BestPolicyTracker *best_policy = &run->best_policy;
    for (Blob *blob; run->evaluating > 0 && (blob = server_take_scores(run->server));
         run->evaluating--) {
        const float *scores = blob_data(blob);
        int64_t version = best_policy->pending[0].number;
        bool is_best = score_version(run, scores);
        Error cause;
        note_write(run, report_evaluation(run->report, version, scores, is_best, &cause), &cause);
        run_control_note_evaluation(run);
        blob_release(&blob);
    }
}

static void hand_out_evaluations(Run *run) {
    while (run->evaluating < MIN(run->best_policy.pending_count, MAX_PENDING_EVALUATIONS))
        server_evaluate(run->server, &run->best_policy.pending[run->evaluating++]);
}

// Rounds ------------------------------------------------------------------------------------------

static ptrdiff_t place_of_round(const Run *run, int64_t round) {
    return round % TRAINER_QUEUE * run->experiment->shape.shards;
}

static bool queue_round(Run *run) {
    int shards = run->experiment->shape.shards;
    ptrdiff_t place = place_of_round(run, run_version(run)->number + trainer_queued(run->trainer));
    if (!server_take(run->server, run->deliveries + place)) return false;
    Segment *segments = run->segments + place;
    for (int shard = 0; shard < shards; shard++)
        segments[shard] = run->deliveries[place + shard].segment;

    run_prepare_interrupt(run, segments);
    double start = host_seconds();
    if (saver_make_room(run->saver, segments, shards))
        report_waited(run->report, WAIT_CHECKPOINT, host_seconds() - start);
    start = host_seconds();
    trainer_queue(run->trainer, segments);
    run->round_seconds = host_seconds() - start;
    run_finish_interrupt(run);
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
    run_add_version(run, &result);
    Version sent = opponent_pool_attach(&run->pool, run_version(run), run->experiment);
    server_publish(run->server, &sent, result.busy_seconds);
    blob_release(&sent.weights);

    Error cause;
    note_write(run, report_round(run->report, &result, run->segments + place, &cause), &cause);
    note_write(run, run_write_policy_snapshot(run, run_version(run), &cause), &cause);
    if (is_evaluated(run, result.version)) queue_evaluation(run);
    keep_states(run, run->deliveries + place);
    return true;
}

// The loop ----------------------------------------------------------------------------------------

// Does the most urgent thing that can be done, or waits until there is one.
static bool advance(Run *run, Error *err) {
    int queued = trainer_queued(run->trainer);
    bool must_save = run_save_is_due(run);
    bool must_hold = run_version(run)->number + queued >= run->control.hold_version;
    if (queued == TRAINER_QUEUE || trainer_ready(run->trainer) ||
        (queued > 0 && (must_save || must_hold)))
        return collect_round(run, err);
    if (must_save) run_start_save(run);

    bool evaluations_lag = run->best_policy.pending_count > run->evaluating || must_hold ||
                           run_version(run)->number == run->experiment->rounds;
    if (!evaluations_lag && queue_round(run)) return true;
    double start = host_seconds();
    server_await(run->server, evaluations_lag ? SERVER_SCORES : SERVER_SCORES | SERVER_ROUND,
                 queued > 0 ? POLL_DEVICE_SECONDS : TICK_SECONDS);
    if (queued == 0)
        report_waited(run->report, evaluations_lag ? WAIT_EVALUATION : WAIT_SEGMENTS,
                      host_seconds() - start);
    return true;
}

// A run that resumes from an earlier point leaves the later policies alone until it has caught up.
static bool has_caught_up(const Run *run) {
    return run_version(run)->number >= MIN(run->written_version, run->experiment->rounds);
}

static void keep_user_informed(Run *run) {
    if (report_progress_due(run->report)) {
        RoundsStatus status = server_status(run->server);
        report_progress(run->report, &status);
        run_update_page(run, &status);
        run_control_report_progress(run);
        job_lines_progress((double)run_version(run)->number / (double)run->experiment->rounds);
    }
    if (!has_caught_up(run)) return;
    Error cause;
    note_write(run, policy_writer_offer(&run->latest_file, run_version(run), &cause), &cause);
    note_write(run, policy_writer_offer(&run->best_file, &run->best_policy.best, &cause), &cause);
}

typedef enum {
    FINISHED,
    STOPPED, // between two rounds
    BROKEN,  // the run's own state cannot be trusted
} RunEnding;

static RunEnding drain(Run *run, Error *err) {
    if (signals_caught()) console_say("stopping: saving a checkpoint%s", signals_how_to_quit());
    while (trainer_queued(run->trainer) > 0 && !run->abandoned)
        if (!collect_round(run, err)) return BROKEN;
    return STOPPED;
}

// Weights that are still finite may overflow in an actor before they do in an update.
static bool actors_overflowed(const Run *run, const Error *err) {
    return run_version(run)->number > 0 && strstr(err->text, POLICY_OVERFLOWED);
}

static RunEnding work(Run *run, Error *err) {
    while (run_version(run)->number < run->experiment->rounds ||
           run->best_policy.pending_count > 0) {
        if (!run_may_go_on(run, err)) return actors_overflowed(run, err) ? BROKEN : drain(run, err);
        hand_out_evaluations(run);
        if (!advance(run, err)) return BROKEN;
        take_scores(run);
        keep_user_informed(run);
        run_hold_if_due(run);
    }
    return check_writes(run, err) ? FINISHED : STOPPED;
}

// A longer run would not evaluate this version, so no checkpoint may know of it.
static RunEnding evaluate_last_version(Run *run, Error *err) {
    run->closing = true;
    if (run->experiment->eval_rounds > 0 && !is_evaluated(run, run_version(run)->number))
        queue_evaluation(run);
    return work(run, err);
}

// The newest weights of a broken run may be diverging, so they do not replace the policy file.
static bool write_policies(Run *run, RunEnding ending, Error *err) {
    return !has_caught_up(run) ||
           ((ending == BROKEN || policy_writer_put(&run->latest_file, run_version(run), err)) &&
            policy_writer_put(&run->best_file, &run->best_policy.best, err));
}

// The first failure becomes the run's error. Later ones are only printed.
static void note_outcome(Run *run, bool succeeded, const Error *cause, Error *err) {
    if (succeeded) return;
    if (run->finished)
        *err = *cause;
    else
        console_warn("%s", cause->text);
    run->finished = false;
}

// The file lets the next start lower algo.lr.
static void note_divergence(Run *run, Error *err) {
    error_set(err, EXIT_FAILED,
              "training diverged: %.700s; resume from the last checkpoint with a lower algo.lr",
              err->text);
    Error cause;
    if (folder_write(&run->dir.folder, RUN_DIVERGED, err->text, strlen(err->text), &cause))
        run_say_how_to_resume(run, "to go on, add a lower algo.lr=RATE to");
    else
        console_warn("%s", cause.text);
}

bool run_train(Run *run, Error *err) {
    job_lines_started(!run->device->is_host, run->memory_bound);
    run_hold_if_due(run);
    RunEnding ending = work(run, err);
    if (ending != BROKEN) run_start_save(run);
    if (ending == FINISHED) ending = evaluate_last_version(run, err);

    run->finished = ending == FINISHED;
    Error cause;
    bool has_policies = write_policies(run, ending, &cause);
    note_outcome(run, has_policies, &cause, err);
    note_outcome(run, run_finish_save(run, &cause), &cause, err);
    run->resumable = ending != BROKEN && has_policies && run->saved_version >= 0;
    Path place = folder_location(&run->dir.folder);
    if (ending == BROKEN && (trainer_diverged(run->trainer) || actors_overflowed(run, err)))
        note_divergence(run, err);
    else if (!run->finished)
        server_save_poison(run->server, path_join(place.text, "poison.job").text, err);
    else
        folder_remove(&run->dir.folder, RUN_DIVERGED);
    note_outcome(run, report_finish(run->report, run->finished, &cause), &cause, err);
    if (ending == STOPPED && run->saved_version >= 0)
        run_say_how_to_resume(run, "saved a checkpoint; to resume");
    return run->finished;
}
