// An actor and a critic: two dense networks on the features of one encoder, under one Adam. The
// weights are the policy's, and then the critic's. The normalizer's statistics lie among them, and
// Adam leaves them alone since their gradient stays zero.
#pragma once

#include "common/nn/encoder.h"
#include "learner/algo/optimizer.h"

// The settings of the section "net".
typedef struct {
    NetConfig actor;
    IntList critic_hidden; // empty for the actor's
    double deviation;      // of a Gaussian head, at the start
} ActorCriticConfig;

typedef struct {
    Device *device;
    const PolicySpec *policy;
    PolicyLayout layout;
    Optimizer optimizer;
    EncoderPass encoder;
    Pass actor, critic;
    const float *features;                       // of the latest actor_critic_see
    float *d_actor_features, *d_critic_features; // NULL if the encoder has no weights
} ActorCritic;

// Completes a policy whose spaces are set. *multiply_adds is for one row's forward pass.
bool actor_critic_plan(PolicySpec *policy, double *multiply_adds, const ActorCriticConfig *config,
                       Error *err);

// Registers model.*. The workbench's arena owns the memory.
void actor_critic_init(ActorCritic *model, const Workbench *bench, const ActorCriticConfig *config,
                       AdamConfig adam, int max_rows);
void actor_critic_initialize(const ActorCritic *model, const ActorCriticConfig *config,
                             uint64_t seed);

// Normalizes obs[rows, observation] in place, and encodes it for the two calls below.
void actor_critic_see(ActorCritic *model, float *obs, int rows);
const float *actor_forward(ActorCritic *model, int rows);  // [rows, outputs]
const float *critic_forward(ActorCritic *model, int rows); // [rows]

// Each sets its network's gradient. Neither touches the other's, so they may be a Fork's branches.
void actor_backward(ActorCritic *model, const float *d_outputs, int rows);
void critic_backward(ActorCritic *model, const float *d_values, int rows);

// Carries both back through the encoder, and takes Adam's step.
void actor_critic_step(ActorCritic *model, int rows);
