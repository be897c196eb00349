// The network of PPO and IMPALA: one model with two outputs, under one optimizer.
//
//     obs -> normalizer -> encoder -+-> actor -> logits, or a Gaussian's mean
//                                   +-> critic -> value
//
// With net.critic_state, each row of obs ends with the global state, which joins the critic's
// input.
//
// Its weights begin with the policy's, which are what actors get. The critic's follow.
#pragma once

#include "learner/parts/distribution.h"
#include "learner/parts/running_stats.h"
#include "learner/parts/trainable.h"

enum { ACTOR_OUTPUT, CRITIC_OUTPUT };

// The settings of the section "net".
typedef struct {
    NetConfig actor;
    IntList critic_hidden; // empty for the actor's
    double initial_std;    // of a Gaussian head
    int init;              // a WeightInit
} ActorCriticConfig;

// Keep it at one address, since other structs point into it.
typedef struct {
    RunningStats stats; // normalizes observations and rewards
    Trainable net;
    ModelPass pass;
    Distribution pi; // over actions
} ActorCritic;

// Completes a policy whose spaces are set. *multiply_adds is for one row's forward pass.
bool actor_critic_plan(PolicySpec *policy, double *multiply_adds, const ActorCriticConfig *config,
                       int state_size, Error *err);

// Registers model.*. It takes as many rows at a time as `batch` can hold.
void actor_critic_init(ActorCritic *agent, const AlgoContext *context, const Minibatch *batch,
                       const ActorCriticConfig *config, RunningStatsConfig stats, AdamConfig adam);
