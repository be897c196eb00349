#pragma once

#include "common/compute/kernel.h"

// The action of highest value among those that `mask` allows, or among all if it is NULL or allows
// none, as it may at an episode's end.
HD int best_action(const float *q, const uint8_t *mask, int actions) {
    int best = 0;
    float best_q = q[0];
    bool best_allowed = !mask || mask[0];
    for (int a = 1; a < actions; a++) {
        bool allowed = !mask || mask[a];
        bool better = allowed == best_allowed ? q[a] > best_q : allowed;
        best = better ? a : best;
        best_q = better ? q[a] : best_q;
        best_allowed = best_allowed || allowed;
    }
    return best;
}

// The derivative of the penalty on an error, and the penalty in terms of it.
HD float penalty_slope(float error, bool huber) {
    return huber ? fmath_clamp(error, -1.0f, 1.0f) : 2.0f * error;
}

HD float penalty(float error, float slope, bool huber) {
    return huber ? slope * (error - 0.5f * slope) : error * error;
}

enum { DQN_Q, DQN_TARGET, DQN_LOSS, DQN_FIGURES };

typedef struct {
    float *dq;                              // [B, A]  gradient of the mean loss with respect to q
    float *figures;                         // [B, DQN_FIGURES]  each row's share of the means
    float *error;                           // [B], or NULL
    const float *weight;                    // [B]  of each row's loss, or NULL
    const float *q;                         // [B, A]
    const float *next_choice;               // [B, A]  chooses the next action,
    const float *next_value;                // [B, A]  and this values it
    const uint8_t *next_mask;               // [B, A], or NULL
    const int32_t *action;                  // [B]
    const float *reward, *discount, *valid; // [B]
    const float *valid_count;
    int actions;
    bool huber;
} DqnTdLoss;

HD void dqn_td_loss_row(const DqnTdLoss *k, int b) {
    int64_t row = (int64_t)b * k->actions;
    const uint8_t *mask = k->next_mask ? k->next_mask + row : NULL;
    int next_action = best_action(k->next_choice + row, mask, k->actions);
    float target = k->reward[b] + k->discount[b] * k->next_value[row + next_action];

    float q = k->q[row + k->action[b]], error = q - target;
    float slope = penalty_slope(error, k->huber);
    float share = k->valid[b] / MAX(*k->valid_count, 1.0f);
    float loss_share = k->weight ? share * k->weight[b] : share;
    if (k->error) k->error[b] = error;
    for (int a = 0; a < k->actions; a++)
        k->dq[row + a] = a == k->action[b] ? loss_share * slope : 0.0f;

    float *figures = k->figures + (int64_t)b * DQN_FIGURES;
    figures[DQN_Q] = share * q;
    figures[DQN_TARGET] = share * target;
    figures[DQN_LOSS] = loss_share * penalty(error, slope, k->huber);
}
KERNEL(dqn_td_loss, DqnTdLoss)
