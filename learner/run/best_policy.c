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

bool best_policy_score(BestPolicyTracker *best_policy, const float *scores, int episodes,
                       int width) {
    CHECK(best_policy->pending_count > 0);
    double total = 0;
    for (int i = 0; i < episodes; i++) total += scores[(ptrdiff_t)i * width + EPISODE_RETURN];
    double mean = total / episodes;
    bool wins = isfinite(mean) && (!best_policy->best.weights || mean > best_policy->best_return);
    if (wins) {
        version_replace(&best_policy->best, &best_policy->pending[0]);
        best_policy->best_return = mean;
    }
    blob_release(&best_policy->pending[0].weights);
    best_policy->pending_count--;
    for (int i = 0; i < best_policy->pending_count; i++)
        best_policy->pending[i] = best_policy->pending[i + 1];
    best_policy->pending[best_policy->pending_count] = (Version){0};
    return wins;
}
