#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/rounds/rounds_state.h"

_Static_assert(RUN_MAX_SHARDS + MAX_PENDING_EVALUATIONS * MAX_PARTS <= 1 << JOB_INDEX_BITS,
               "a job's index fits in its id");

void version_replace(Version *place, const Version *version) {
    blob_replace(&place->weights, version->weights);
    *place = *version;
}

Rounds *rounds_new(const RoundsSetup *setup) {
    int shards = setup->shape.shards, lag = setup->shape.lag;
    Rounds *rounds = NEW(Rounds);
    rounds->setup = *setup;
    rounds->costs = (RoundCosts){.shards = shards, .lag = lag};
    rounds->version = version_for_round(setup->first_round, lag) - 1;
    rounds->taken = setup->first_round;
    rounds->inbox = NEW_ARRAY(Delivery, (lag + 1) * shards);
    rounds->grants = setup->nonce;
    rounds->must_place = true;
    rounds->job_count = shards + MAX_PENDING_EVALUATIONS * MAX_PARTS;
    rounds->jobs = NEW_ARRAY(ScheduledJob, rounds->job_count);
    for (int i = 0; i < rounds->job_count; i++)
        rounds->jobs[i] = (ScheduledJob){
            .wanted = i < shards && setup->first_round < setup->end_round,
            .holder = NOBODY,
            .round = setup->first_round,
            .state = i < shards && setup->states ? blob_share(setup->states[i]) : NULL};
    return rounds;
}

void rounds_free(Rounds *rounds) {
    if (!rounds) return;
    for (int i = 0; i < (rounds->costs.lag + 1) * rounds->costs.shards; i++)
        blob_release(&rounds->inbox[i].bytes);
    for (int i = 0; i < rounds->job_count; i++) blob_release(&rounds->jobs[i].state);
    for (int i = 0; i < COUNT_OF(rounds->versions); i++) blob_release(&rounds->versions[i].weights);
    for (int i = 0; i < MAX_PENDING_EVALUATIONS; i++) {
        blob_release(&rounds->evaluations[i].version.weights);
        blob_release(&rounds->evaluations[i].scores);
    }
    free(rounds->inbox);
    free(rounds->jobs);
    free(rounds);
}

static const double SMOOTHING = 0.2;

static void smooth(double *mean, double sample) {
    *mean = *mean == 0 ? sample : *mean + SMOOTHING * (sample - *mean);
}

// Whether the weights that the job needs have been published.
static bool is_runnable(const Rounds *rounds, const ScheduledJob *job) {
    return job->wanted && (!job_is_shard(rounds, job) ||
                           version_for_round(job->round, rounds->costs.lag) <= rounds->version);
}

// Failures ----------------------------------------------------------------------------------------

static void poison(Rounds *rounds, const ScheduledJob *job, const char *cause, const char *detail) {
    if (rounds->poisoned) return;
    rounds->poisoned = job;
    if (job_is_shard(rounds, job))
        text_format(rounds->poison, sizeof rounds->poison, "shard %d %s in round %" PRId64 "%s%s",
                    (int)(job - rounds->jobs), cause, job->round, *detail ? ": " : "", detail);
    else
        text_format(rounds->poison, sizeof rounds->poison,
                    "evaluation %s on episodes %d to %d after round %" PRId64 "%s%s", cause,
                    job->first, job->first + job->count - 1,
                    rounds->evaluations[part_evaluation(rounds, job)].version.number - 1,
                    *detail ? ": " : "", detail);
}

const char *rounds_poison(const Rounds *rounds) { return rounds->poisoned ? rounds->poison : NULL; }

static void note_failure(Rounds *rounds, ScheduledJob *job, const char *why) {
    if (is_runnable(rounds, job)) job->failed_on[job->failures++] = job->holder;
    if (job->failures == POISON_FAILURES) poison(rounds, job, "failed three times", why);
    revoke_job(rounds, job);
}

static void note_success(Rounds *rounds, ScheduledJob *job) {
    if (job->deaths >= SUSPECT_DEATHS) rounds->has_free_jobs = true; // the next suspect may run
    job->failures = job->deaths = 0;
    job->probation = MAX(job->probation - 1, 0);
}

// From the actors ---------------------------------------------------------------------------------

void rounds_join(Rounds *rounds, int actor, int threads) {
    rounds->actors[actor] = (ActorState){.threads = threads};
    rounds->actor_end = MAX(rounds->actor_end, actor + 1);
    rounds->newcomers = rounds->has_free_jobs = true;
}

void rounds_leave(Rounds *rounds, int actor, bool died, double now) {
    for (ScheduledJob *job = rounds->jobs; job < rounds->jobs + rounds->job_count; job++) {
        for (int i = 0; i < job->failures; i++)
            if (job->failed_on[i] == actor) job->failed_on[i] = NOBODY;
        if (job->holder != actor) continue;
        if (died && is_runnable(rounds, job) && ++job->deaths >= POISON_DEATHS)
            poison(rounds, job, "was held by nine actors that died", "");
        // A crash also takes finished segments that were not sent yet, and would be blamed on the
        // first of them.
        if (job->deaths >= SUSPECT_DEATHS) job->probation = rounds->costs.lag + 1;
        revoke_job(rounds, job);
    }
    ActorState *gone = &rounds->actors[actor];
    rounds->link.receipts_due -= gone->receipts_due;
    if (gone->receipts_due > 0) rounds->link.since = now; // that wait says nothing about the link
    if (gone->quota > 0) rounds->must_place = true;
    *gone = (ActorState){0};
}

static bool accept_receipt(Rounds *rounds, ActorState *actor, double now, Error *err) {
    if (actor->receipts_due == 0) return failure(err, "it sent a receipt for nothing");
    actor->receipts_due--;
    LinkMeter *link = &rounds->link;
    link->receipts_due--;
    link->seconds += now - link->since;
    link->since = now;
    link->downloads++;
    // Downloads that overlap share the link and end together, so a ratio means something only in a
    // pause, or after many more than are under way.
    if (link->downloads < 16 * link->receipts_due) return true;
    rounds->costs.download_seconds = link->seconds / link->downloads;
    link->seconds *= 1 - SMOOTHING;
    link->downloads *= 1 - SMOOTHING;
    return true;
}

static bool accept_segment(Rounds *rounds, ScheduledJob *job, const Message *message,
                           const Segment *segment, Error *err) {
    if (!job_is_shard(rounds, job) || !is_runnable(rounds, job) || message->round != job->round)
        return failure(err, "it sent a segment of round %" PRId64 " out of turn", message->round);
    int slot = (int)(job->round % (rounds->costs.lag + 1));
    rounds->inbox[slot * rounds->costs.shards + (job - rounds->jobs)] =
        (Delivery){blob_share(message->payload), *segment};
    rounds->delivered[slot]++;

    blob_release(&job->state);
    job->state = blob_slice(message->payload, segment->state, segment->header.state_bytes);
    job->wanted = ++job->round < rounds->setup.end_round;
    rounds->actors[job->holder].segments++;
    smooth(&rounds->actors[job->holder].segment_seconds, MIN(MAX(message->seconds, 1e-7), 1e7));
    note_success(rounds, job);
    return true;
}

static bool accept_scores(Rounds *rounds, ScheduledJob *job, const Message *message, Error *err) {
    size_t row = (size_t)rounds->setup.episode_bytes;
    if (job_is_shard(rounds, job) || blob_size(message->payload) != (size_t)job->count * row)
        return failure(err, "it sent scores that were not asked for");
    PendingEvaluation *evaluation = &rounds->evaluations[part_evaluation(rounds, job)];
    memcpy(evaluation->scores->data + (size_t)job->first * row, message->payload->data,
           message->payload->size);
    evaluation->parts_left--;
    smooth(&rounds->episode_seconds, MIN(message->seconds, 1e7) / job->count);
    job->wanted = false;
    note_success(rounds, job);
    revoke_job(rounds, job);
    return true;
}

bool rounds_receive(Rounds *rounds, int actor, const Message *message, const Segment *segment,
                    double now, Error *err) {
    MessageKind kind = message->kind;
    if (kind == MESSAGE_RECEIPT) return accept_receipt(rounds, &rounds->actors[actor], now, err);
    if (kind != MESSAGE_SEGMENT && kind != MESSAGE_SCORES && kind != MESSAGE_RELEASED &&
        kind != MESSAGE_FAILED)
        return failure(err, "it sent a message of kind %d out of turn", kind);

    int index = (int)(message->job & ((1 << JOB_INDEX_BITS) - 1));
    ScheduledJob *job = index < rounds->job_count ? &rounds->jobs[index] : NULL;
    if (!job || job->holder != actor || job->id != message->job) return true;

    if (kind == MESSAGE_SEGMENT) return accept_segment(rounds, job, message, segment, err);
    if (kind == MESSAGE_SCORES) return accept_scores(rounds, job, message, err);
    if (kind == MESSAGE_FAILED)
        note_failure(rounds, job, message->text);
    else
        revoke_job(rounds, job);
    return true;
}

// From the learner --------------------------------------------------------------------------------

void rounds_publish(Rounds *rounds, const Version *version, double learn_seconds, double now) {
    CHECK(version->number == rounds->version + 1 && version->number <= rounds->taken);
    rounds->version = version->number;
    version_replace(&rounds->versions[slot_of_version(version->number, rounds->costs.lag)],
                    version);
    // When updates begin after the warm-up, the moving average restarts.
    if (learn_seconds > 4 * rounds->costs.learn_seconds) rounds->costs.learn_seconds = 0;
    smooth(&rounds->costs.learn_seconds, learn_seconds);
    for (int i = 0; i < rounds->actor_end; i++)
        if (rounds->actors[i].shards > 0) grant_version(rounds, version->number, i, now);
}

bool rounds_can_take(const Rounds *rounds) {
    return rounds->delivered[rounds->taken % (rounds->costs.lag + 1)] == rounds->costs.shards;
}

bool rounds_take(Rounds *rounds, Delivery *deliveries) {
    if (!rounds_can_take(rounds)) return false;
    int64_t slot = rounds->taken++ % (rounds->costs.lag + 1);
    size_t bytes = (size_t)rounds->costs.shards * sizeof *deliveries;
    memcpy(deliveries, rounds->inbox + slot * rounds->costs.shards, bytes);
    memset(rounds->inbox + slot * rounds->costs.shards, 0, bytes);
    rounds->delivered[slot] = 0;
    return true;
}

void rounds_evaluate(Rounds *rounds, const Version *version) {
    CHECK(rounds->pending_evaluations < MAX_PENDING_EVALUATIONS);
    if (rounds->pending_evaluations > 0 && !rounds_can_take_scores(rounds)) // they fall behind
        rounds->spare_evaluators = MIN(2 * rounds->spare_evaluators + 1, MAX_ACTORS);
    int next =
        (rounds->oldest_evaluation + rounds->pending_evaluations++) % MAX_PENDING_EVALUATIONS;
    PendingEvaluation *evaluation = &rounds->evaluations[next];
    version_replace(&evaluation->version, version);
    evaluation->scores =
        blob_try_new((size_t)rounds->setup.episodes * (size_t)rounds->setup.episode_bytes);
    CHECK(evaluation->scores);
    rounds->has_free_jobs = true;
}

bool rounds_can_take_scores(const Rounds *rounds) {
    const PendingEvaluation *oldest = &rounds->evaluations[rounds->oldest_evaluation];
    return oldest->parts > 0 && oldest->parts_left == 0;
}

Blob *rounds_take_scores(Rounds *rounds) {
    if (!rounds_can_take_scores(rounds)) return NULL;
    PendingEvaluation *oldest = &rounds->evaluations[rounds->oldest_evaluation];
    Blob *scores = oldest->scores;
    blob_release(&oldest->version.weights);
    *oldest = (PendingEvaluation){0};
    rounds->oldest_evaluation = (rounds->oldest_evaluation + 1) % MAX_PENDING_EVALUATIONS;
    rounds->pending_evaluations--;
    return scores;
}
