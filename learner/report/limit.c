#include "learner/report/limit.h"

static const double BUSY_ENOUGH = 0.9;
static const double EXPLAINS = 0.5; // a cause must account for this fraction of the wait
// Stalls of this share mean that the saver is seldom idle, and takes a core from the actors too.
static const double SAVING_OFTEN = 0.02;

const LimitWords limit_words[LIMIT_KINDS] = {
    [LIMIT_LEARNER] = {"learner", "learner-bound: use a faster device",
                       "use a faster device, or fewer updates"},
    [LIMIT_EVALUATION] =
        {"evaluation", "evaluation-bound: raise eval.every",
         "lower eval.episodes, cut long ones with eval.max_steps, or raise eval.every"},
    [LIMIT_NO_ACTORS] = {"actors", "waiting for actors", "start an actor"},
    [LIMIT_ACTORS] = {"actors", "actor-bound: add actors", "add actors"},
    [LIMIT_SHARDS] = {"actors", "actor-bound: raise run.shards",
                      "every shard has a thread, so raise run.shards"},
    [LIMIT_NETWORK] = {"network", "network-bound: raise run.rollout",
                       "raise run.rollout, so that the weights are sent less often"},
    [LIMIT_SHORT_ROUNDS] = {"network", "rounds too short: raise run.rollout",
                            "rounds are too short to hide a round trip, so raise run.rollout or "
                            "run.lag; or else other programs hold the cores"},
    [LIMIT_CHECKPOINTS] = {"checkpoints", "saving: raise run.checkpoint_seconds",
                           "training waits for them, so raise run.checkpoint_seconds"},
    [LIMIT_WARM_UP] = {"warm-up", "warming up", "no update has been made yet"},
};

Limit limit_find(const Interval *interval, int64_t updates, const RoundsStatus *status,
                 const RunShape *shape) {
    if (status->actors == 0) return LIMIT_NO_ACTORS;
    double for_segments = interval->waited_seconds[WAIT_SEGMENTS];
    double for_evaluation = interval->waited_seconds[WAIT_EVALUATION];
    double for_checkpoints = interval->waited_seconds[WAIT_CHECKPOINT];
    if (updates == 0) {
        bool is_held = interval->rounds == 0 && for_evaluation > for_segments;
        return is_held ? LIMIT_EVALUATION : LIMIT_WARM_UP;
    }
    double saving = interval_rate(interval, for_checkpoints);
    if (saving > 1 - BUSY_ENOUGH && for_checkpoints >= MAX(for_segments, for_evaluation))
        return LIMIT_CHECKPOINTS;
    // Time that was neither busy nor waiting is the learner's own, too: it fills the replay.
    double working = 1 - interval_rate(interval, for_segments + for_evaluation);
    if (MAX(working, interval_busy(interval)) >= BUSY_ENOUGH) return LIMIT_LEARNER;
    if (for_evaluation > for_segments) return LIMIT_EVALUATION;

    // With a lag, acting and sending overlap learning, and cause a wait only by filling the round.
    double to_explain = shape->lag == 0 ? for_segments : interval->seconds - for_evaluation;
    double explained =
        (status->acting_seconds + status->sending_seconds) * (double)interval->rounds;
    if (interval->rounds > 0 && explained < EXPLAINS * to_explain)
        return saving > SAVING_OFTEN ? LIMIT_CHECKPOINTS : LIMIT_SHORT_ROUNDS;
    if (status->sending_seconds > status->acting_seconds) return LIMIT_NETWORK;
    return status->threads >= shape->shards ? LIMIT_SHARDS : LIMIT_ACTORS;
}
