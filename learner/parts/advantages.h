// What GAE and V-trace read and write: arrays with an item for each point (observation) of the
// rollout. See replay/rollout.h.
#pragma once

#include "learner/parts/actor_critic.h"

// Every array is in device memory. Keep it at one address, since its graphs point to it.
typedef struct {
    ActorCritic *agent;
    const Minibatch *batch;
    float *value;              // [points]  V(s) under the current weights
    float *log_prob;           // [points]  log pi(a|s) under the current weights, or NULL
    float *advantage;          // [points]
    float *target;             // [points]  for the value loss
    AdvantageSummary *summary; // what normalizes them
    Sums *sums;                // [streams, 3]
    DeviceGraph graphs[ROLLOUT_LENGTHS];
} Advantages;

typedef enum { EVALUATE_VALUES, EVALUATE_VALUES_AND_LOG_PROBS } RolloutEvaluation;

void advantages_init(Advantages *advantages, ActorCritic *agent, const Minibatch *batch,
                     RolloutEvaluation wanted, Arena *arena);

// Runs the network over the whole rollout, without gradients, and sets `value` and `log_prob`.
void advantages_evaluate_rollout(Advantages *advantages);

// Sets `summary` from `advantage`, `target` and `value`. The advantages stay as they are: the loss
// normalizes each as it reads it, by a mean of 0 and a scale of 1 unless `normalize`.
void advantages_summarize(const Advantages *advantages, bool normalize);
