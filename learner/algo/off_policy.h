// What SAC, TD3 and DrQ-v2 share: batches from the replay, an actor and critics on the features of
// one encoder, and an actor that may learn less often than the critics do.
//
// The critics alone train the encoder, and it has no target copy.
#pragma once

#include "learner/algo/critics.h"
#include "learner/algo/schedule.h"

// The first member of the algorithm's own config.
typedef struct {
    Schedule lr;
    double gamma, reward_scale;
    int64_t batch, n_step;
    int64_t updates;     // in each round; 0 for one a step
    int64_t actor_every; // each algorithm has its own row for it, since the defaults differ
    int64_t shift;       // as BatchConfig's max_shift
    int64_t trunk;       // the width of a layer of the algorithm's own below the critics, or 0
    bool random_start;
    CriticsConfig critics;
    ReplayConfig replay;
    NetConfig net;
} OffPolicyConfig;

extern const Setting off_policy_settings[];

#define OFF_POLICY_ACTOR_EVERY(initial)                 \
    SETTING(INT, OffPolicyConfig, actor_every, initial, \
            "the actor learns in one of this many updates", .min = 1, .max = 1e6)

// The first member of the algorithm's own struct, which is what the routines are given.
typedef struct {
    Workbench bench;
    const OffPolicyConfig *config;
    Batch batch;
    float *policy;            // the encoder's weights, and then the actor's
    Optimizer encoder, actor; // over those two parts; the first is all zeros if it has no weights
    Critics critics;
    EncoderPass encoder_pass;
    const float *features, *next_features; // [B, features]  of the batch
    float *d_features;                     // [B, features], or NULL if the encoder has no weights
    Routine critics_only, critics_and_actor;
} OffPolicy;

// `name` is the algorithm's, for messages.
bool off_policy_plan(Plan *plan, const OffPolicyConfig *config, const Spaces *spaces,
                     const char *name, HeadKind head, Error *err);

// Its first half, which leaves the policy's net and the multiply-adds to the caller.
bool off_policy_plan_encoder(Plan *plan, const OffPolicyConfig *config, const Spaces *spaces,
                             const char *name, HeadKind head, Error *err);

// Registers actor.*, critics.* and perhaps encoder.*. The two bodies are the two kinds of update.
void off_policy_init(OffPolicy *base, const Workbench *bench, void (*critics_only)(void *self),
                     void (*critics_and_actor)(void *self));

// Draws the weights, and adds the critics' gauges.
void off_policy_initialize(OffPolicy *base);

// Draws the update's batch, and finds its features.
void off_policy_sample(OffPolicy *base);

// A step of the critics and the encoder, as critics_fit and critics_step describe it.
void off_policy_fit(OffPolicy *base, const float *next_value, Targets targets);

// The encoder's part of that step, from base->d_features.
void off_policy_fit_encoder(OffPolicy *base);

// The learning rate of a round.
float off_policy_rate(const OffPolicy *base, int64_t round);

// With algo.random_start, the actions of an untrained version are uniform within their bounds.
Exploration off_policy_exploration(const void *self, int64_t version);

// These and the one above fit an Algorithm's table.
void off_policy_train(void *self, int64_t round);
void off_policy_adopt(void *self, const float *weights);
const float *off_policy_weights(const void *self);
