#include "learner/run/best_policy.h"

#include <math.h>

BestPolicyTracker best_policy_copy(const BestPolicyTracker *best_policy) {
    for (int i = 0; i < best_policy->pending_count; i++)
        blob_share(best_policy->pending[i].weights);
    blob_share(best_policy->best.weights);
    return *best_policy;
}

void best_policy_free(BestPolicyTracker *best_policy) {
    for (int i = 0; i < best_policy->pending_count; i++)
        blob_release(&best_policy->pending[i].weights);
    blob_release(&best_policy->best.weights);
    *best_policy = (BestPolicyTracker){0};
}

void best_policy_add_pending(BestPolicyTracker *best_policy, const Version *version) {
    CHECK(best_policy->pending_count < BEST_POLICY_MAX_PENDING);
    version_replace(&best_policy->pending[best_policy->pending_count++], version);
}

static bool settle_oldest(BestPolicyTracker *best_policy, double mean, bool is_enough) {
    CHECK(best_policy->pending_count > 0);
    bool first = !best_policy->best.weights, wins = isfinite(mean) && (first || is_enough);
    if (wins) {
        version_replace(&best_policy->best, &best_policy->pending[0]);
        best_policy->best_return = first ? mean : fmax(mean, best_policy->best_return);
    }
    blob_release(&best_policy->pending[0].weights);
    best_policy->pending_count--;
    for (int i = 0; i < best_policy->pending_count; i++)
        best_policy->pending[i] = best_policy->pending[i + 1];
    best_policy->pending[best_policy->pending_count] = (Version){0};
    return wins;
}

bool best_policy_score(BestPolicyTracker *best_policy, const float *scores, int episodes,
                       int width) {
    double total = 0;
    for (int i = 0; i < episodes; i++) total += scores[(ptrdiff_t)i * width + EPISODE_RETURN];
    double mean = total / episodes;
    return settle_oldest(best_policy, mean, mean > best_policy->best_return);
}

// The highest of twenty equal policies' scores is some two standard errors too high.
static const double CLEAR_STANDARD_ERRORS = 3;

bool best_policy_score_match(BestPolicyTracker *best_policy, double mean, double standard_error) {
    double margin = CLEAR_STANDARD_ERRORS * standard_error;
    return settle_oldest(best_policy, mean, mean + margin >= best_policy->best_return);
}
