// A forward and backward pass of SAC's actor, whose head is HEAD_SQUASHED_GAUSSIAN or
// HEAD_SMOOTH_SQUASHED:
//
//     action = tanh(mean + std * noise),  noise ~ N(0, 1)
//
// The gradient holds the noise fixed: the reparameterization trick. Arrays are in device memory.
#pragma once

#include "common/base/rng.h"
#include "learner/parts/trainable.h"

typedef struct {
    const Trainable *net;
    ModelPass pass;
    const int64_t *updates; // as in AlgoContext
    uint64_t seed;
    RngPurpose purpose;
    int rows, actions; // B and A
    bool smooth;
    const float *output; // [B, 2, A]  mean and log_std, of the latest forward
    float *scaled_noise; // [B, A]  std * noise
    float *action;       // [B, A]
    float *log_terms;    // [B, A]  the log density of each dimension of the action
    float *log_prob;     // [B]     their sum
    float *d_output;     // [B, 2, A]
} SquashedActor;

// Item i of an update's [B, A] noise is rng_normal(rng_bits(seed, purpose, i, update)).
void squashed_actor_init(SquashedActor *actor, const AlgoContext *context, const Trainable *net,
                         int rows, PassKind kind, RngPurpose purpose);

// For a pass over 2 B rows, as batch norms may want. Only the first B get an action and a gradient.
void squashed_actor_init_joined(SquashedActor *actor, const AlgoContext *context,
                                const Trainable *net, int rows, RngPurpose purpose);

// From features[B, inputs] to actor->action and actor->log_prob.
void squashed_actor_forward(SquashedActor *actor, const float *features);
void squashed_actor_forward_with(SquashedActor *actor, const float *features,
                                 BatchStatistics batch);

// Sets net->grads from d_action[B, A] and d_log_prob[B].
void squashed_actor_backward(SquashedActor *actor, const float *d_action, const float *d_log_prob);
