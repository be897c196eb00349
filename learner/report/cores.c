#include "learner/report/cores.h"

#include <math.h>

#include "learner/report/console.h"

static const double SAMPLE_SECONDS = 0.2; // of training

void cores_note_round(CoreEstimate *estimate, double busy_seconds) {
    if (busy_seconds > 0 && estimate->trained_rounds++ > 0) estimate->busy_seconds += busy_seconds;
}

static const char *obstacle(double cores, const RunShape *shape) {
    if (cores > (double)shape->shards * shape->envs)
        return "; an environment uses at most one, and this run has fewer environments";
    if (cores > shape->shards)
        return "; a shard uses at most one, so that takes more run.shards, of fewer run.envs";
    return "";
}

void cores_advise(CoreEstimate *estimate, const RoundsStatus *status, const RunShape *shape) {
    if (estimate->said || shape->lag == 0 || estimate->busy_seconds < SAMPLE_SECONDS ||
        status->thread_seconds <= 0)
        return;
    estimate->said = true;
    double training = estimate->busy_seconds / (double)(estimate->trained_rounds - 1);
    double cores = ceil(status->thread_seconds / training);
    console_say("about %.0f actor core%s would keep the learner busy (a round takes %.3g s to play "
                "on one core, and %.3g s to train on)%s",
                cores, cores == 1 ? "" : "s", status->thread_seconds, training,
                obstacle(cores, shape));
}
