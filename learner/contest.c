#include "learner/contest.h"

#include <math.h>

Contest contest_copy(const Contest *contest) {
    for (int i = 0; i < contest->pending_count; i++) blob_share(contest->pending[i].weights);
    blob_share(contest->best.weights);
    return *contest;
}

void contest_free(Contest *contest) {
    for (int i = 0; i < contest->pending_count; i++) blob_release(&contest->pending[i].weights);
    blob_release(&contest->best.weights);
    *contest = (Contest){0};
}

void contest_enter(Contest *contest, const Version *version) {
    CHECK(contest->pending_count < CONTEST_MAX_PENDING);
    version_replace(&contest->pending[contest->pending_count++], version);
}

bool contest_score(Contest *contest, const float *scores, int episodes, int width) {
    CHECK(contest->pending_count > 0);
    double total = 0;
    for (int i = 0; i < episodes; i++) total += scores[(ptrdiff_t)i * width + EPISODE_RETURN];
    double mean = total / episodes;
    bool wins = isfinite(mean) && (!contest->best.weights || mean > contest->best_return);
    if (wins) {
        version_replace(&contest->best, &contest->pending[0]);
        contest->best_return = mean;
    }
    blob_release(&contest->pending[0].weights);
    contest->pending_count--;
    for (int i = 0; i < contest->pending_count; i++) contest->pending[i] = contest->pending[i + 1];
    contest->pending[contest->pending_count] = (Version){0};
    return wins;
}
