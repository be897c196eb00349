// All that PPO and IMPALA share. Each adds how it turns a round's values into advantages and
// targets, and its policy loss.
#pragma once

#include "learner/algo/actor_critic.h"
#include "learner/algo/distribution.h"
#include "learner/algo/policy_loss.h"
#include "learner/algo/scaling.h"
#include "learner/algo/schedule.h"

typedef struct {
    Schedule lr;
    double gamma, lambda, entropy, value_weight, clip_norm;
    int64_t batch, epochs;
    ScalingConfig scaling;
    ActorCriticConfig net;
} OnPolicyConfig;

// Both fill an OnPolicyConfig: the sections "algo" and "net". The second goes with net_settings.
extern const Setting on_policy_settings[], actor_critic_settings[];

// Every array is in device memory. It must not move.
typedef struct {
    Workbench bench;
    const OnPolicyConfig *config;
    Rollout rollout;
    Minibatch batch;
    Scaling scaling;
    ActorCritic model;
    Distribution distribution;
    int max_rows;
    int points;                        // no fewer than the round has
    float *value, *advantage, *target; // [points]
    PolicyLoss loss;
    float *means; // [LOSS_FIGURES]
} OnPolicy;

// These serve an Algorithm whose config begins with an OnPolicyConfig, and its own struct with an
// OnPolicy.
bool on_policy_plan(Plan *plan, const void *settings, const RunShape *shape, const Spaces *spaces,
                    Error *err);
void on_policy_init(OnPolicy *base, const Workbench *bench);
void on_policy_initialize(void *self);
void on_policy_adopt(void *self, const float *weights);
const float *on_policy_weights(const void *self);
Exploration on_policy_exploration(const void *self, int64_t version);

// Lists the round's points, moves the normalizers, and sets the learning rate.
void on_policy_begin_round(OnPolicy *base, int64_t round);

// Sets `value` by the present weights, and log_prob[points] too unless it is NULL.
void on_policy_assess(OnPolicy *base, float *log_prob);

// Runs an update for each minibatch of one epoch.
void on_policy_run_epoch(const OnPolicy *base, Routine *update);

// An update is these two around the algorithm's loss. The first draws a minibatch and runs both
// networks; the second carries the loss's gradients back and takes a step.
PolicyLoss on_policy_forward(OnPolicy *base);
void on_policy_step(OnPolicy *base);
