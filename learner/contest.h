// Which version is the best so far. Scores count in the order of their versions, and a tie goes to
// the earlier, so the winner does not depend on timing.
#pragma once

#include "learner/rounds/rounds.h"

// Those being evaluated, and those that wait their turn.
enum { CONTEST_MAX_PENDING = MAX_PENDING_EVALUATIONS + 2 };

// Starts as {0}.
typedef struct {
    Version pending[CONTEST_MAX_PENDING]; // oldest first
    int pending_count;
    Version best; // without weights until a version has been scored
    double best_return;
} Contest;

Contest contest_copy(const Contest *contest); // shares the weights
void contest_free(Contest *contest);
void contest_enter(Contest *contest, const Version *version);

// Takes the oldest pending version's scores, [episodes, width], and says whether it is now the
// best.
bool contest_score(Contest *contest, const float *scores, int episodes, int width);
