// Deep Q-learning (Mnih et al., 2015), with double targets (van Hasselt et al., 2016) and n-step
// returns. Dueling heads and prioritized replay are options.
#pragma once

#include "learner/algo/algorithm.h"
#include "learner/algo/schedule.h"
#include "learner/replay/replay.h"

typedef enum { DQN_HUBER, DQN_MSE } DqnLoss;
typedef enum { DQN_EPSILON, DQN_SOFTMAX } DqnExploration;

typedef struct {
    Schedule lr, epsilon, beta;
    double gamma, clip_norm, reward_scale, tau, temperature, epsilon_spread, alpha;
    int64_t batch, updates, n_step, target_every;
    bool double_q, amsgrad, random_start, dueling, prioritized;
    int loss;        // a DqnLoss
    int exploration; // a DqnExploration
    ReplayConfig replay;
    NetConfig net;
} DqnConfig;

extern const Algorithm algorithm_dqn;

// The algorithm's `sections`.
extern const Section dqn_sections[];
