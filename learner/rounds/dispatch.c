#include <math.h>

#include "learner/rounds/rounds_state.h"

static const double PLACE_EVERY_SECONDS = 0.25;
static const double WORTH_MOVING = 0.9; // of the present period

// An actor that has not been measured is taken to be like those that have.
static int list_candidates(const Rounds *rounds, ActorCandidate *candidates) {
    int count = 0, measured = 0;
    double total = 0;
    for (int i = 0; i < rounds->actor_end; i++) {
        const ActorState *actor = &rounds->actors[i];
        if (actor->threads == 0) continue;
        candidates[count++] =
            (ActorCandidate){i, actor->threads, actor->segment_seconds, actor->quota};
        measured += actor->segment_seconds > 0;
        total += actor->segment_seconds > 0 ? log(actor->segment_seconds) : 0;
    }
    // With no measure at all, acting counts as free, and one actor gets everything until there is.
    double usual = measured > 0 ? exp(total / measured) : 1e-9;
    for (int i = 0; i < count; i++)
        if (candidates[i].segment_seconds == 0) candidates[i].segment_seconds = usual;
    return count;
}

RoundsStatus rounds_status(const Rounds *rounds) {
    ActorCandidate candidates[MAX_ACTORS];
    RoundsStatus status = {.actors = list_candidates(rounds, candidates)};
    for (ActorCandidate *c = candidates; c < candidates + status.actors; c++) {
        c->quota = rounds->actors[c->actor].shards;
        status.threads += c->threads;
        status.thread_seconds += c->quota * c->segment_seconds;
    }
    status.holders = placement_holders(candidates, status.actors);
    status.acting_seconds = placement_acting_seconds(candidates, status.actors);
    status.sending_seconds = status.holders * rounds->costs.download_seconds;
    return status;
}

ActorWork rounds_actor_work(const Rounds *rounds, int actor) {
    const ActorState *a = &rounds->actors[actor];
    return (ActorWork){a->threads, a->shards, a->parts, a->segments, a->segment_seconds};
}

// Shards ------------------------------------------------------------------------------------------

static void release_surplus(Rounds *rounds) {
    int kept[MAX_ACTORS] = {0};
    for (ScheduledJob *job = rounds->jobs; job_is_shard(rounds, job); job++) {
        if (job->holder == NOBODY || job->releasing) continue;
        if (++kept[job->holder] <= rounds->actors[job->holder].quota) continue;
        job->releasing = rounds->actors[job->holder].relieved = true;
        rounds->setup.send(rounds->setup.context, job->holder,
                           &(Message){.kind = MESSAGE_RELEASE, .job = job->id});
    }
}

static bool replan_cheap_shards(const Rounds *rounds, ActorCandidate *candidates, int count,
                                double now) {
    const RoundCosts *costs = &rounds->costs;
    double present = placement_period(costs, candidates, count);
    int holders = placement_holders(candidates, count);
    placement_choose(costs, candidates, count);
    double period = placement_period(costs, candidates, count);
    bool leaner = placement_holders(candidates, count) < holders && period <= present;
    bool settled = rounds->newcomers || now - rounds->moved_at >= 2 * period;
    return rounds->must_place || (settled && (leaner || period < WORTH_MOVING * present));
}

// Shards that are costly to move do so only to give an idle actor work. An actor that has given one
// up gains none, so none comes back. An unrepeatable one, whose episodes a move may cut short,
// stays where it is once any segment has come.
static bool replan_costly_shards(const Rounds *rounds, ActorCandidate *candidates, int count) {
    bool starting = true, may_gain[MAX_ACTORS] = {0};
    for (const ScheduledJob *job = rounds->jobs; job_is_shard(rounds, job); job++) {
        if (job->holder == NOBODY || job->releasing) return false;
        starting &= job->round == rounds->setup.first_round;
    }
    if (rounds->setup.unrepeatable && !starting) return false;
    for (ActorCandidate *c = candidates; c < candidates + count; c++) {
        c->quota = rounds->actors[c->actor].shards;
        may_gain[c->actor] = !rounds->actors[c->actor].relieved;
    }
    // At the start acting has no measure to weigh against the rest, and there is nothing to lose.
    RoundCosts costs = starting ? (RoundCosts){0} : rounds->costs;
    double present = placement_period(&costs, candidates, count);
    placement_relieve(candidates, count, may_gain);
    bool employs = false;
    for (const ActorCandidate *c = candidates; c < candidates + count; c++)
        employs |= c->quota > 0 && rounds->actors[c->actor].shards == 0;
    return employs && placement_period(&costs, candidates, count) < WORTH_MOVING * present;
}

static void place_shards(Rounds *rounds, double now) {
    ActorCandidate candidates[MAX_ACTORS];
    int count = list_candidates(rounds, candidates);
    if (count == 0) return;
    rounds->placed_at = now;
    bool costly = rounds->setup.costly_load || rounds->setup.unrepeatable;
    bool only_free = costly && rounds->must_place; // shards that have no holder
    if (only_free)
        placement_spread(rounds->costs.shards, candidates, count);
    else if (costly ? !replan_costly_shards(rounds, candidates, count)
                    : !replan_cheap_shards(rounds, candidates, count, now))
        return;

    for (int i = 0; i < count; i++) rounds->actors[candidates[i].actor].quota = candidates[i].quota;
    if (!only_free) release_surplus(rounds);
    if (!rounds->must_place) rounds->newcomers = false;
    rounds->must_place = false;
    rounds->has_free_jobs = true;
    rounds->moved_at = now;
}

// Evaluations -------------------------------------------------------------------------------------

// Chooses the actors that run evaluations. Those with shards have the weights already. The others
// help when downloads cost nothing. Otherwise they help only while evaluations fall behind, and
// their downloads take less time than the evaluation would.
static int mark_evaluators(const Rounds *rounds, bool *evaluates) {
    int threads = 0, helpers = 0;
    for (int i = 0; i < rounds->actor_end; i++) {
        evaluates[i] = rounds->actors[i].quota > 0;
        threads += evaluates[i] ? rounds->actors[i].threads : 0;
    }
    double download = rounds->costs.download_seconds;
    double work = rounds->episode_seconds * rounds->setup.episodes;
    for (int i = 0; i < rounds->actor_end; i++) {
        if (evaluates[i] || rounds->actors[i].threads == 0) continue;
        if (download > 0 &&
            (++helpers > rounds->spare_evaluators || helpers * download * threads > work))
            break;
        evaluates[i] = true;
        threads += rounds->actors[i].threads;
    }
    return threads;
}

static void cut_evaluations(Rounds *rounds, int threads) {
    int episodes = rounds->setup.episodes, parts = MIN(MIN(threads, episodes), MAX_PARTS);
    for (int i = 0; i < MAX_PENDING_EVALUATIONS; i++) {
        PendingEvaluation *evaluation = &rounds->evaluations[i];
        if (!evaluation->scores || evaluation->parts > 0) continue;
        evaluation->parts = evaluation->parts_left = parts;
        for (int part = 0; part < parts; part++) {
            int first = episodes * part / parts, end = episodes * (part + 1) / parts;
            evaluation_parts(rounds, i)[part] = (ScheduledJob){
                .wanted = true, .holder = NOBODY, .first = first, .count = end - first};
        }
    }
}

// Granting ----------------------------------------------------------------------------------------

// Lower is better. A job that has failed goes to anybody else, since the machine may be why.
static double assignment_cost(const Rounds *rounds, const ScheduledJob *job, int index,
                              bool evaluates) {
    const ActorState *actor = &rounds->actors[index];
    double penalty = 0;
    for (int i = 0; i < job->failures; i++) penalty += index == job->failed_on[i] ? 1e9 : 0;
    if (job_is_shard(rounds, job)) return penalty + actor->shards - actor->quota;
    return penalty + (evaluates ? 0 : 1e6) +
           (actor->parts + (actor->shards > 0 ? 0.5 : 0)) / actor->threads;
}

static void grant_to_best(Rounds *rounds, ScheduledJob *job, const bool *evaluates, double now) {
    int best = NOBODY;
    double lightest = INFINITY;
    for (int i = 0; i < rounds->actor_end; i++) {
        double weight =
            rounds->actors[i].threads ? assignment_cost(rounds, job, i, evaluates[i]) : INFINITY;
        if (weight < lightest) best = i, lightest = weight;
    }
    grant_job(rounds, job, best, now);
}

// A suspect is a job that SUSPECT_DEATHS actors died on. Returns the one that is running, or else
// the one with the most deaths. NULL if there is none.
static ScheduledJob *first_suspect(const Rounds *rounds) {
    ScheduledJob *first = NULL;
    for (ScheduledJob *job = rounds->jobs; job < rounds->jobs + rounds->job_count; job++) {
        if (job->deaths < SUSPECT_DEATHS) continue;
        if (job->holder != NOBODY) return job;
        if (!first || job->deaths > first->deaths) first = job;
    }
    return first;
}

static void grant_free_jobs(Rounds *rounds, double now) {
    bool evaluates[MAX_ACTORS] = {0};
    int threads = mark_evaluators(rounds, evaluates);
    if (threads == 0) return;
    cut_evaluations(rounds, rounds->setup.serial_evaluation ? 1 : threads);
    rounds->has_free_jobs = false;

    // A suspect runs alone, or a crash caused by another job would be counted against it.
    ScheduledJob *suspect = first_suspect(rounds);
    for (ScheduledJob *job = rounds->jobs; job < rounds->jobs + rounds->job_count; job++)
        if (job->wanted && job->holder == NOBODY && (!suspect || job == suspect))
            grant_to_best(rounds, job, evaluates, now);
}

void rounds_dispatch(Rounds *rounds, double now) {
    if (rounds->poisoned) return;
    if (rounds->must_place || now - rounds->placed_at >= PLACE_EVERY_SECONDS)
        place_shards(rounds, now);
    if (rounds->has_free_jobs) grant_free_jobs(rounds, now);
}
