// Deep Q-learning (Mnih et al., 2015), with double targets (van Hasselt et al., 2016) and n-step
// returns. Dueling heads and prioritized replay are options.
//
// The paper's clipping of the TD error is the Huber loss. Unlike in the paper, the optimizer is
// Adam and not RMSProp, and rewards are scaled (parts/replay_normalizer.h) and not clipped here.
#pragma once

#include "learner/algo/algorithm.h"
#include "learner/parts/replay_normalizer.h"
#include "learner/parts/schedule.h"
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
    NormalizeConfig normalize;
    ReplayConfig replay;
    NetConfig net;
} DqnConfig;

extern const Algorithm algorithm_dqn;

// The algorithm's `sections`.
extern const Section dqn_sections[];
