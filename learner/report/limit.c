#include "learner/report/limit.h"

static const double BUSY_ENOUGH = 0.9;
static const double EXPLAINS = 0.5; // the share of a delay that makes something its cause

const LimitWords limit_words[LIMIT_KINDS] = {
    [LIMIT_LEARNER] = {"learner", "learner-bound: use a faster device",
                       "use a faster device, or fewer updates"},
    [LIMIT_EVALUATION] = {"evaluation", "evaluation-bound: raise eval.every",
                          "lower eval.episodes, or raise eval.every"},
    [LIMIT_NO_ACTORS] = {"actors", "waiting for actors", "start an actor"},
    [LIMIT_ACTORS] = {"actors", "actor-bound: add actors", "add actors"},
    [LIMIT_SHARDS] = {"actors", "actor-bound: raise run.shards",
                      "every shard has a thread, so raise run.shards"},
    [LIMIT_NETWORK] = {"network", "network-bound: raise run.rollout",
                       "raise run.rollout, so that the weights are sent less often"},
    [LIMIT_SHORT_ROUNDS] = {"network", "rounds too short: raise run.rollout",
                            "rounds are too short to hide a round trip, so raise run.rollout or "
                            "run.lag; or else other programs hold the cores"},
};

Limit limit_find(const Stretch *stretch, const RoundsStatus *status, const RunShape *shape) {
    if (status->actors == 0) return LIMIT_NO_ACTORS;
    double for_segments = stretch->waited_seconds[WAIT_SEGMENTS];
    double for_evaluation = stretch->waited_seconds[WAIT_EVALUATION];
    // Time that was neither busy nor waiting is the learner's own, too: it fills the replay.
    double working = 1 - stretch_rate(stretch, for_segments + for_evaluation);
    if (MAX(working, stretch_busy(stretch)) >= BUSY_ENOUGH) return LIMIT_LEARNER;
    if (for_evaluation > for_segments) return LIMIT_EVALUATION;

    // With a lag, acting and sending overlap learning, and cause a wait only by filling the round.
    double to_explain = shape->lag == 0 ? for_segments : stretch->seconds - for_evaluation;
    double explained = (status->acting_seconds + status->sending_seconds) * (double)stretch->rounds;
    if (stretch->rounds > 0 && explained < EXPLAINS * to_explain) return LIMIT_SHORT_ROUNDS;
    if (status->sending_seconds > status->acting_seconds) return LIMIT_NETWORK;
    return status->threads >= shape->shards ? LIMIT_SHARDS : LIMIT_ACTORS;
}
