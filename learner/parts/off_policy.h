// The settings and the plan that SAC, TD3, DrQ-v2 and FlashSAC have in common.
#pragma once

#include "learner/parts/critics.h"
#include "learner/parts/policy_nets.h"
#include "learner/parts/schedule.h"

// The first field of the algorithm's own config.
typedef struct {
    Schedule lr;
    double critic_lr; // at the start; 0 for lr's
    double gamma, reward_scale;
    int64_t batch, n_step;
    int64_t updates;     // in each round; 0 for one a step
    int64_t actor_every; // critic updates for each actor update: TD3's policy delay
    bool random_start;
    NormalizeConfig normalize;
    CriticsConfig critics;
    ReplayConfig replay;
    NetConfig net;
} OffPolicyConfig;

extern const Setting off_policy_settings[];

// clang-format off
// The rows of an algorithm's `sections`, with its own table among them.
#define OFF_POLICY_SECTIONS(own) \
    {"algo", off_policy_settings, 0}, \
    {"algo", normalize_settings, offsetof(OffPolicyConfig, normalize)}, \
    {"algo", critics_settings, offsetof(OffPolicyConfig, critics)}, {"algo", own, 0}, \
    {"replay", replay_settings, offsetof(OffPolicyConfig, replay)}, \
    {"net", net_settings, offsetof(OffPolicyConfig, net)}, \
    {"net", critics_net_settings, offsetof(OffPolicyConfig, critics)}
// clang-format on

// Each algorithm lists this setting itself, since their defaults differ.
#define OFF_POLICY_ACTOR_EVERY(initial)                 \
    SETTING(INT, OffPolicyConfig, actor_every, initial, \
            "the actor learns in one of this many updates", .min = 1, .max = 1e6)

// `name` is the algorithm's, for messages.
bool off_policy_plan(Plan *plan, const OffPolicyConfig *config, const Spaces *spaces,
                     const char *name, HeadKind head, Error *err);

// Its first half, which leaves the policy's net and the multiply-adds to the caller.
bool off_policy_plan_encoder(Plan *plan, const OffPolicyConfig *config, const Spaces *spaces,
                             const char *name, HeadKind head, Error *err);

BatchConfig off_policy_batch(const OffPolicyConfig *config, const RunShape *shape);

typedef struct {
    float actor, critics;
} LearningRates;

LearningRates off_policy_lr(const AlgoContext *context, int64_t round);

// Sets a round's rates, and returns them. The encoder has the critics', since their loss trains it.
LearningRates off_policy_set_lr(const AlgoContext *context, const PolicyNets *policy,
                                const Critics *critics, int64_t round);

// Reports lr, and critic_lr if the critics have a rate of their own.
void off_policy_add_lr_metrics(const AlgoContext *context, const PolicyNets *policy,
                               const Critics *critics);

// Runs a round's updates: `full` for one in algo.actor_every, and `critics_only` for the others.
void off_policy_run_updates(const AlgoContext *context, int64_t round, DeviceGraph *full,
                            DeviceGraph *critics_only);

// With algo.random_start, an untrained version's epsilon is 1: actions are uniform within bounds.
Exploration off_policy_exploration(const OffPolicyConfig *config, const RunShape *shape,
                                   int64_t version);
