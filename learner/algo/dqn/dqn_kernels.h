#pragma once

#include "common/compute/kernel.h"
#include "learner/parts/row_weights.h"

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

enum { DQN_Q, DQN_TARGET, DQN_LOSS, DQN_METRICS };

typedef struct {
    float *dq;                      // [B, A]  gradient of the mean loss with respect to q
    float *metrics;                 // [B, DQN_METRICS]
    float *td_error;                // [B]  for new priorities, or NULL
    const float *importance;        // [B]  prioritized replay's weights, or NULL
    const float *q;                 // [B, A]  Q(s, .)
    const float *argmax_q;          // [B, A]  at s': chooses the next action
    const float *target_q;          // [B, A]  at s': values it
    const uint8_t *next_mask;       // [B, A], or NULL
    const int32_t *action;          // [B]
    const float *reward, *discount; // [B]  for one step, discount is gamma * (1 - terminated)
    RowWeights row_weights;
    int actions;
    bool huber;
} DqnTdLoss;

HD void dqn_td_loss_row(const DqnTdLoss *k, int b) {
    int64_t row = (int64_t)b * k->actions;
    const uint8_t *mask = k->next_mask ? k->next_mask + row : NULL;
    int next_action = best_action(k->argmax_q + row, mask, k->actions);
    float target = k->reward[b] + k->discount[b] * k->target_q[row + next_action];

    // The Huber loss is quadratic for errors within 1, and linear beyond.
    float q = k->q[row + k->action[b]], td_error = q - target;
    float gradient = k->huber ? fmath_clamp(td_error, -1.0f, 1.0f) : 2.0f * td_error;
    float loss = k->huber ? gradient * (td_error - 0.5f * gradient) : td_error * td_error;

    float weight = row_weight(&k->row_weights, b);
    float loss_weight = k->importance ? weight * k->importance[b] : weight;
    if (k->td_error) k->td_error[b] = td_error;
    for (int a = 0; a < k->actions; a++)
        k->dq[row + a] = a == k->action[b] ? loss_weight * gradient : 0.0f;

    float *metrics = k->metrics + (int64_t)b * DQN_METRICS;
    metrics[DQN_Q] = weight * q;
    metrics[DQN_TARGET] = weight * target;
    metrics[DQN_LOSS] = loss_weight * loss;
}
KERNEL(dqn_td_loss, DqnTdLoss)
