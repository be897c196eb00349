#pragma once

#include "common/compute/kernel.h"
#include "learner/replay/points.h"

typedef struct {
    float *max_q; // [points]
    ChunkPoints points;
    const float *q;           // [rows, A]
    const int32_t *forbidden; // [A, rows]
    int rows, actions;
} PqnMaxQ;

// Over the actions that the mask allows, or over all if it allows none, as at an episode's end.
HD void pqn_max_q_row(const PqnMaxQ *k, int b) {
    const float *q = k->q + (int64_t)b * k->actions;
    float best = q[0];
    bool best_allowed = !k->forbidden[b];
    for (int a = 1; a < k->actions; a++) {
        bool allowed = !k->forbidden[(int64_t)a * k->rows + b];
        bool better = allowed == best_allowed ? q[a] > best : allowed;
        best = better ? q[a] : best;
        best_allowed = best_allowed || allowed;
    }
    int point = chunk_point(&k->points, b);
    if (point >= 0) k->max_q[point] = best;
}
KERNEL(pqn_max_q, PqnMaxQ)

typedef struct {
    float *target;      // [points]
    const float *max_q; // [points]
    Points points;
    float gamma, lambda;
} QLambda;

// Q(lambda) returns (Peng and Williams, 1996), backward in time over one agent's observations (see
// replay/rollout.h):
//
// G = reward + gamma * ((1 - lambda) * max Q(s') + lambda * next G)
//
// Nothing follows a termination. An observation kept only for bootstrapping has G = max Q, so
// lambda has no effect at a time limit or at the round's end.
HD void q_lambda_row(const QLambda *k, int stream) {
    const Points *points = &k->points;
    float target = 0.0f;
    for (int p = points->before[stream + 1].points - 1; p >= points->before[stream].points; p--) {
        if (points->outcome[p] == STEP_NONE) {
            target = k->max_q[p];
        } else {
            float next = bootstrap_value(points, k->max_q, p);
            if (points->outcome[p] == STEP_CONTINUES) next = fmaf(k->lambda, target - next, next);
            target = fmaf(k->gamma, next, points->reward[p]);
        }
        k->target[p] = target;
    }
}
KERNEL(q_lambda, QLambda)

enum { PQN_Q, PQN_TARGET, PQN_LOSS, PQN_METRICS };

typedef struct {
    float *dq;             // [B, A]  gradient of the mean loss with respect to q
    float *metrics;        // [B, PQN_METRICS]
    const float *q;        // [B, A]  Q(s, .)
    const float *target;   // [points]
    const int32_t *point;  // [B]
    const int32_t *action; // [B]
    const float *weight;   // [B]  in the mean; 0 for padding
    int actions;
} PqnLoss;

HD void pqn_loss_row(const PqnLoss *k, int b) {
    int64_t row = (int64_t)b * k->actions;
    float weight = k->weight[b];
    int action = weight > 0 ? k->action[b] : 0;
    float q = k->q[row + action], target = k->target[k->point[b]], td_error = q - target;
    for (int a = 0; a < k->actions; a++) k->dq[row + a] = a == action ? weight * td_error : 0.0f;

    float *metrics = k->metrics + (int64_t)b * PQN_METRICS;
    metrics[PQN_Q] = weight * q;
    metrics[PQN_TARGET] = weight * target;
    metrics[PQN_LOSS] = weight * 0.5f * td_error * td_error;
}
KERNEL(pqn_loss, PqnLoss)
