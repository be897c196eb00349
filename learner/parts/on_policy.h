// The settings, the plan and the loss's buffers that PPO and IMPALA have in common.
#pragma once

#include "learner/parts/advantages.h"
#include "learner/parts/policy_loss.h"
#include "learner/parts/schedule.h"

// The first field of the algorithm's own config.
typedef struct {
    Schedule lr;
    double gamma, lambda, entropy, value_weight, clip_norm, adam_epsilon;
    int64_t batch, epochs;
    RunningStatsConfig normalize;
    bool normalize_advantages, critic_state;
    ActorCriticConfig net;
} OnPolicyConfig;

// Both fill an OnPolicyConfig: the sections "algo" and "net". The second goes with net_settings.
extern const Setting on_policy_settings[], actor_critic_settings[];
// Fills a RunningStatsConfig, for PQN too.
extern const Setting rollout_normalize_settings[];

// Begins a plan with the spaces, and a replay that holds one round. PQN's begins so too.
bool on_policy_plan_rollout(Plan *plan, const RunShape *shape, const Spaces *spaces, Error *err);

// An Algorithm's `plan`.
bool on_policy_plan(Plan *plan, const void *settings, const RunShape *shape, const Spaces *spaces,
                    Error *err);

AdamConfig on_policy_adam(const OnPolicyConfig *config);

// For the rows of advantages->batch. The arena owns the memory.
void policy_loss_init(PolicyLoss *loss, const Advantages *advantages, const OnPolicyConfig *config,
                      Arena *arena);

// Reports value_loss, policy_loss, entropy, kl, clip_fraction and explained_variance.
void policy_loss_add_metrics(const PolicyLoss *loss, TrainMetrics *metrics);
