// A match is an evaluation in which a policy plays one agent of two, and an opponent the other. The
// policy takes the first side, which is agent 0, in the even episodes.
//
// An episode's results are then the policy's own, with one more column at their end: 1 if its
// return was above the opponent's, -1 if below, and otherwise 0.
#pragma once

#include "common/data/segment.h"

enum { SIDES = 2 };
extern const char *const side_names[SIDES];

static inline int side_in_episode(uint32_t number) { return (int)(number % SIDES); }

typedef enum {
    OPPONENT_SELF,     // none: the policy plays every agent
    OPPONENT_SCRIPTED, // the next two by turns
    OPPONENT_RANDOM,   // any allowed action, with equal chances
    OPPONENT_STUBBORN, // ranks the actions at random once a game, and takes the first allowed
    OPPONENT_POLICY,
} OpponentKind;

// Those with a name, in the order above.
#define OPPONENT_CHOICES "self|scripted|random|stubborn"
extern const char *const opponent_names[OPPONENT_POLICY];

static inline int evaluation_width(const Spaces *spaces, OpponentKind opponent) {
    return episode_width(spaces) + (opponent != OPPONENT_SELF);
}

typedef struct {
    int64_t wins, draws, losses;
    double mean_return; // NaN without games
} SideResults;

static inline int64_t side_games(const SideResults *side) {
    return side->wins + side->draws + side->losses;
}

// `results` is [count, width], from episode 0 on.
SideResults side_results(int side, const float *results, int64_t count, int width);

// As reports name them: first_wins, first_draws, first_losses, first_return, second_wins...
enum { MATCH_METRICS = 4 * SIDES };
typedef struct {
    char name[16];
    double value;
    bool is_count;
} MatchMetric;

MatchMetric match_metric(const SideResults sides[SIDES], int index);
