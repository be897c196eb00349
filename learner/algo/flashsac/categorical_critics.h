// An ensemble of E critics with batch norms. Each gives a distribution of the return: a softmax
// over N ATOMS, which lie evenly from -RETURN_LIMIT to RETURN_LIMIT (Bellemare et al., 2017). Q is
// its mean. Actions are scaled so that their bounds are -1 and 1, and arrays are in device memory.
#pragma once

#include "common/model/net.h"
#include "learner/parts/trainable.h"
#include "learner/replay/batch.h"

#define RETURN_LIMIT 5.0f

// The softmax of each critic's logits, for B rows.
typedef struct {
    float *probabilities; // [B, E, N]
    float *log_total;     // [B, E]  log p = logit - log_total
    float *inverse_total; // [B, E]  of the exponentials
    float *q;             // [B, E]
} ReturnDistributions;

// Keep it at one address, since other structs point into it.
typedef struct {
    const Batch *batch;
    int ensemble, rows, features, actions, atom_count;
    Trainable net; // with a target network
    ModelPass online_pass, target_pass;
    float *bounds;   // [2, A]  the environment's lowest action, then its highest
    float *atoms;    // [N]
    float *input;    // [2, B, E, features + A]
    float *d_input;  // [B, E, features + A]
    float *d_logits; // [2, B, E, N]  the second half stays zero
    ReturnDistributions online, next;
    float *target;     // [B, N]  the distribution that all critics learn
    float *dq;         // [B, E]
    float *d_action;   // [B, A]
    float *actor_loss; // [B]  each row's term of the mean of -Q(s, action)
    float *metrics;    // [B, CATEGORICAL_METRICS]  weighted, for summing over rows
    float *means;      // [CATEGORICAL_METRICS]  those sums
} CategoricalCritics;

// Registers critics.*. The net has N outputs.
void categorical_critics_init(CategoricalCritics *critics, const AlgoContext *context,
                              const Batch *batch, const NetSpec *spec, ModelInit init);

// Draws the weights, and reports q, target and critic_loss.
void categorical_critics_initialize(const CategoricalCritics *critics, TrainMetrics *metrics);

// Sets actor_loss from min_i Q_i(s, action), and returns its gradient with respect to the action,
// [B, A]. The batch norms use their running statistics.
const float *categorical_critics_action_gradient(CategoricalCritics *critics, const float *action);

// What the critics' target needs of the actor at s'.
typedef struct {
    const float *action, *log_prob; // [B, A] and [B]
    const float *log_alpha;
} NextActions;

// Sets net.grads to the gradient of the mean cross-entropy from each critic at (s, a) to the
// distribution of
//
//     reward + discount * (Z - alpha * log pi(a'|s')),
//
// where Z is that of the target critic with the lowest Q(s', a'). Online and target critics both
// take (s, a) and (s', a') as one batch of 2 B rows, of which `joined` says which are valid.
void categorical_critics_backward(CategoricalCritics *critics, NextActions next,
                                  BatchStatistics joined);

// target += tau * (weights - target)
void categorical_critics_follow(const CategoricalCritics *critics, float tau);
