// Self-play's pool of earlier versions. Each version that goes to the actors carries one of them,
// which is the opponent in that round's games against the pool:
//
//     opponent(v) = one of the last selfplay.pool versions kept up to v, drawn by (seed, v)
//
// So the actors hold no pool, and a round is still a pure function of its version.
#pragma once

#include "learner/rounds/rounds.h"
#include "learner/settings/experiment.h"

// Starts as {0}. It also holds those that have left the pool but that a lagged version may draw.
typedef struct {
    int count;
    Version items[SELFPLAY_MAX_POOL + RUN_MAX_LAG]; // oldest first
} OpponentPool;

// The most that it holds in this run; 0 without self-play.
int opponent_pool_capacity(const Experiment *experiment);

// Is given every version in turn, and keeps those on which selfplay.every falls.
void opponent_pool_offer(OpponentPool *pool, const Version *version, const Experiment *experiment);

// Whether it is what offering every version up to `newest` leaves.
bool opponent_pool_fits(const OpponentPool *pool, int64_t newest, const Experiment *experiment);

// One of the last run.lag + 1 versions as the actors get it: in self-play, its opponent's weights
// follow its own. Release the result's weights.
Version opponent_pool_attach(const OpponentPool *pool, const Version *version,
                             const Experiment *experiment);

void opponent_pool_copy(OpponentPool *empty, const OpponentPool *pool); // shares the weights
void opponent_pool_free(OpponentPool *pool);
