// Plays a trained policy's test episodes on several threads, and sums them up.
#pragma once

#include "common/data/segment.h"
#include "tools/play/trained.h"

typedef struct {
    uint64_t seed;
    int episodes, threads;
    int64_t max_steps;           // an episode that lasts this long is cut
    bool cut_is_chosen;          // by the user
    const Exploration *sampling; // NULL is greedy
    OpponentKind opponent;
    const Trained *rival;              // with OPPONENT_POLICY; it needs no task
    const Exploration *rival_sampling; // NULL is greedy
    Buffer *results; // if not NULL, gets each episode's: floats [episodes, evaluation_width]
} ScoreSetup;

typedef struct {
    double means[EPISODE_METRICS + SPACES_MAX_METRICS]; // of each column of an episode's results
    double std, standard_error, min, max;               // of the return
    int cut_episodes;
    SideResults sides[SIDES]; // against an opponent
} Scores;

// The scores do not depend on the number of threads.
bool scores_measure(Scores *scores, const Trained *trained, const ScoreSetup *setup, Error *err);

// `results` is [count, width]. The std is that of a sample, and NaN for a single episode.
Scores scores_of(const float *results, int count, int width, int64_t max_steps);
