// How many shards each actor should hold. More actors act sooner, but each costs the learner's link
// one download of the weights in every round. So it uses the fewest that keep the learner busy.
#pragma once

#include <stdbool.h>

typedef struct {
    int shards, lag;
    double learn_seconds;    // for one round
    double download_seconds; // of the learner's link, for one copy of the weights
} RoundCosts;

typedef struct {
    int actor, threads;
    double segment_seconds; // on one thread; above 0
    int quota;              // of shards
} ActorCandidate;

// How long the candidates take to play one round of their quotas, and how long the whole round is.
double placement_acting_seconds(const ActorCandidate *candidates, int count);
double placement_period(const RoundCosts *costs, const ActorCandidate *candidates, int count);
int placement_holders(const ActorCandidate *candidates, int count);

// Reorders the candidates and replaces their quotas. Those that had one are slightly preferred.
void placement_choose(const RoundCosts *costs, ActorCandidate *candidates, int count);

// Uses all the candidates that can help, whatever the cost.
void placement_spread(int shards, ActorCandidate *candidates, int count);

// Moves as few shards as it can to minimize the acting time. `may_gain` is indexed by actor.
void placement_relieve(ActorCandidate *candidates, int count, const bool *may_gain);
