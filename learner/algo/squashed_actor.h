// One use of a stochastic policy, whose head is HEAD_SQUASHED_GAUSSIAN:
//
//     action = tanh(mean + deviation * normal)
//
// The gradient holds the normal draw fixed. Every array is in device memory.
#pragma once

#include "common/base/rng.h"
#include "learner/algo/algorithm.h"

typedef struct {
    Pass pass;
    const Gauges *gauges;
    uint64_t seed;
    RngPurpose purpose;
    int actions;
    const float *output; // [B, 2, A]  means and log deviations, of the latest forward
    float *offset;       // [B, A]  deviation * normal
    float *action;       // [B, A]
    float *log_terms;    // [B, A]  the log density of each number of the action
    float *log_prob;     // [B]     their sum
    float *d_output;     // [B, 2, A]
} SquashedActor;

// The workbench's arena owns the memory. The network is bench->policy->net. Number i of an update's
// [B, A] draws is rng_normal(rng_bits(seed, purpose, i, update)).
void squashed_actor_init(SquashedActor *actor, const Workbench *bench, int rows, PassKind kind,
                         RngPurpose purpose);

// From features[B, inputs] to actor->action and actor->log_prob. The weights are the Net's own.
void squashed_actor_act(SquashedActor *actor, const float *weights, const float *features);

// As net_backward, from d_action[B, A] and d_log_prob[B].
void squashed_actor_backward(SquashedActor *actor, NetGradients wanted, const float *weights,
                             const float *d_action, const float *d_log_prob);
