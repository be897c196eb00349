// Tracks the version with the highest evaluation return. Scores count in the order of their
// versions, and a tie goes to the earlier, so the winner does not depend on timing.
#pragma once

#include "learner/rounds/rounds.h"

// Those being evaluated, and those that wait their turn.
enum { BEST_POLICY_MAX_PENDING = MAX_PENDING_EVALUATIONS + 2 };

// Starts as {0}.
typedef struct {
    Version pending[BEST_POLICY_MAX_PENDING]; // oldest first
    int pending_count;
    Version best;       // without weights until a version has been scored
    double best_return; // the highest so far; in matches, it need not be that of `best`
} BestPolicyTracker;

BestPolicyTracker best_policy_copy(const BestPolicyTracker *best_policy); // shares the weights
void best_policy_free(BestPolicyTracker *best_policy);
void best_policy_add_pending(BestPolicyTracker *best_policy, const Version *version);

// Takes the oldest pending version's scores, [episodes, width], and says whether it is now the
// best.
bool best_policy_score(BestPolicyTracker *best_policy, const float *scores, int episodes,
                       int width);

// The same for a match's mean return. Fixed opponents cannot tell good policies apart, while play
// against the pool goes on improving them. So a later version is the best unless it is clearly
// below the highest return so far.
bool best_policy_score_match(BestPolicyTracker *best_policy, double mean, double standard_error);
