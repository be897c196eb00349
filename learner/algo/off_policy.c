#include "learner/algo/off_policy.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/policy/encoding.h"
#include "common/policy/heads.h"
#include "learner/algo/gauges.h"

enum { NETWORK_ACTOR, NETWORK_CRITICS };

static bool plan_critics(NetSpec *spec, const OffPolicyConfig *config, const PolicySpec *policy,
                         Error *err) {
    int features = config->trunk ? (int)config->trunk : policy->net.inputs;
    return critics_plan(spec, &config->critics, &config->net, features, &policy->spaces, err);
}

// A backward pass costs about two forward ones, or one if it wants only the input's gradient.
static double update_multiply_adds(const OffPolicyConfig *config, const PolicySpec *policy,
                                   const NetSpec *critics) {
    double encoder = (double)encoder_multiply_adds(&policy->encoder);
    double actor = (double)net_multiply_adds(&policy->net);
    double critic = (double)net_multiply_adds(critics);
    double always = 4 * encoder + actor + 4 * critic, actors_turn = 3 * actor + 2 * critic;
    return (double)config->batch * (always + actors_turn / (double)config->actor_every);
}

bool off_policy_plan_encoder(Plan *plan, const OffPolicyConfig *config, const Spaces *spaces,
                             const char *name, HeadKind head, Error *err) {
    if (!spaces->actions.continuous)
        return bad_input(err,
                         "%s needs continuous actions, and this environment's are discrete; "
                         "start from the preset %s",
                         name, spaces->actions.count == 1 ? "dqn or ppo" : "ppo");
    *plan = (Plan){.policy = {.spaces = *spaces, .head = head},
                   .replay_steps = replay_capacity(&config->replay, spaces),
                   .lookahead = (int)config->n_step,
                   .update_setting = "algo.batch, algo.critics or net.hidden"};
    return schedule_check(&config->lr, "algo.lr", err) &&
           encoder_for_spaces(&plan->policy.encoder, spaces, config->net.encoder, err);
}

bool off_policy_plan(Plan *plan, const OffPolicyConfig *config, const Spaces *spaces,
                     const char *name, HeadKind head, Error *err) {
    PolicySpec *policy = &plan->policy;
    NetSpec critics;
    if (!off_policy_plan_encoder(plan, config, spaces, name, head, err) ||
        !net_spec_from_config(&policy->net, &config->net, encoder_features(&policy->encoder),
                              heads[head].output_count(spaces), 1, err) ||
        !plan_critics(&critics, config, policy, err))
        return false;
    plan->multiply_adds = update_multiply_adds(config, policy, &critics);
    return true;
}

static void init_policy(OffPolicy *base) {
    const Workbench *bench = &base->bench;
    const PolicySpec *policy = bench->policy;
    int64_t encoder_count = encoder_weight_count(&policy->encoder);
    int rows = base->batch.config.size;
    base->policy = ARENA_ARRAY(bench->arena, float, policy_weight_count(policy));
    if (encoder_count > 0)
        optimizer_init_on(&base->encoder, bench, "encoder", base->policy, encoder_count,
                          adam_without_norm());
    optimizer_init_on(&base->actor, bench, "actor",
                      base->policy ? base->policy + encoder_count : NULL,
                      net_weight_count(&policy->net), adam_without_norm());
    // One pass takes obs and next_obs, which lie together in the batch.
    encoder_pass_init(&base->encoder_pass, bench->device, bench->arena, &policy->encoder, 2 * rows,
                      PASS_WITH_GRADIENTS);
    base->d_features = encoder_take_gradient(bench->arena, &policy->encoder, rows);
}

void off_policy_init(OffPolicy *base, const Workbench *bench, void (*critics_only)(void *self),
                     void (*critics_and_actor)(void *self)) {
    const OffPolicyConfig *config = bench->config;
    *base = (OffPolicy){.bench = *bench,
                        .config = config,
                        .critics_only = {.body = critics_only, .context = base},
                        .critics_and_actor = {.body = critics_and_actor, .context = base}};
    batch_init(&base->batch, bench->replay, bench->arena,
               (BatchConfig){.size = (int)config->batch,
                             .n_step = (int)config->n_step,
                             .gamma = (float)config->gamma,
                             .reward_scale = (float)config->reward_scale,
                             .seed = bench->shape->seed,
                             .max_shift = (int)config->shift,
                             .centered = bench->policy->centered});
    init_policy(base);
    NetSpec critics;
    Error err;
    CHECK(plan_critics(&critics, config, bench->policy, &err));
    critics_init(&base->critics, bench, &critics, &config->critics, &base->batch);
}

void off_policy_adopt(void *self, const float *weights) {
    OffPolicy *base = self;
    Device *device = base->bench.device;
    device->write(device, base->policy, weights, base->encoder.bytes + base->actor.bytes);
}

void off_policy_initialize(OffPolicy *base) {
    const PolicySpec *policy = base->bench.policy;
    uint64_t seed = base->bench.shape->seed;
    float *weights = NEW_ARRAY(float, policy_weight_count(policy));
    encoder_initialize(weights, &policy->encoder, seed, NETWORK_ACTOR);
    net_initialize(weights + policy_layout(policy).net, &policy->net, seed, NETWORK_ACTOR);
    off_policy_adopt(base, weights);
    free(weights);
    critics_initialize(&base->critics, base->bench.gauges, NETWORK_CRITICS);
}

void off_policy_sample(OffPolicy *base) {
    int rows = base->batch.config.size;
    batch_sample(&base->batch, gauges_updates(base->bench.gauges));
    base->features = encoder_forward(&base->encoder_pass, base->policy, base->batch.obs, 2 * rows);
    base->next_features = base->features + (int64_t)rows * base->bench.policy->net.inputs;
}

void off_policy_fit(OffPolicy *base, const float *next_value, Targets targets) {
    critics_fit(&base->critics, base->d_features, base->features, next_value);
    critics_step(&base->critics, targets);
    off_policy_fit_encoder(base);
}

void off_policy_fit_encoder(OffPolicy *base) {
    if (!base->d_features) return;
    encoder_backward(&base->encoder_pass, base->encoder.gradients, base->encoder.weights,
                     base->d_features, NULL, base->batch.config.size);
    optimizer_step(&base->encoder);
}

float off_policy_rate(const OffPolicy *base, int64_t round) {
    return schedule_at(&base->config->lr, round * round_steps(base->bench.shape));
}

static int64_t first_round(const OffPolicy *base) {
    return replay_first_round(&base->config->replay, base->bench.shape);
}

void off_policy_train(void *self, int64_t round) {
    OffPolicy *base = self;
    const OffPolicyConfig *config = base->config;
    Device *device = base->bench.device;
    int64_t rounds_trained = round - first_round(base);
    if (rounds_trained < 0) return;

    float rate = off_policy_rate(base, round);
    optimizer_set_rate(&base->critics.optimizer, rate);
    optimizer_set_rate(&base->actor, rate);
    if (base->d_features) optimizer_set_rate(&base->encoder, rate);
    // The actor has the first turn, so that its gauges hold a value from the start.
    int64_t updates = config->updates ? config->updates : round_steps(base->bench.shape);
    for (int64_t i = 0; i < updates; i++) {
        bool actors_turn = (rounds_trained * updates + i) % config->actor_every == 0;
        device->repeat(device, actors_turn ? &base->critics_and_actor : &base->critics_only);
    }
}

const float *off_policy_weights(const void *self) { return ((const OffPolicy *)self)->policy; }

Exploration off_policy_exploration(const void *self, int64_t version) {
    const OffPolicy *base = self;
    return (Exploration){.epsilon = base->config->random_start && version <= first_round(base)};
}
