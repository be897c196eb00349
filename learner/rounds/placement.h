// How many shards each actor should hold. More actors act sooner, but each costs the learner's link
// one download of the weights in every round. So it uses the fewest that keep the learner busy.
#pragma once

#include <stdbool.h>

typedef struct {
    int shards, lag;
    double learn_seconds;    // for one round
    double download_seconds; // of the learner's link, for one copy of the weights
} Workload;

typedef struct {
    int actor, threads;
    double segment_seconds; // on one thread; above 0
    int quota;              // of shards
} Candidate;

// How long the candidates take to play one round of their quotas, and how long the whole round is.
double placement_acting_seconds(const Candidate *candidates, int count);
double placement_period(const Workload *load, const Candidate *candidates, int count);
int placement_holders(const Candidate *candidates, int count);

// Reorders the candidates and replaces their quotas. Those that had one are slightly preferred.
void placement_choose(const Workload *load, Candidate *candidates, int count);

// Uses all the candidates that can help, whatever the cost.
void placement_spread(int shards, Candidate *candidates, int count);

// Shortens acting as far as it can with the fewest moves. `may_gain` is indexed by actor.
void placement_relieve(Candidate *candidates, int count, const bool *may_gain);
