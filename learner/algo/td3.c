#include "learner/algo/td3.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "learner/algo/gauges.h"
#include "learner/algo/off_policy.h"
#include "learner/algo/tanh_actor.h"

typedef struct {
    OffPolicyConfig base;
    double noise, target_noise, noise_clip;
} Td3Config;

static const Setting td3_settings[] = {
    OFF_POLICY_ACTOR_EVERY("2"),
    SETTING(REAL, Td3Config, noise, "0.1",
            "the deviation of exploring actions, where their bounds are -1 and 1", .min = 0,
            .max = 100),
    SETTING(REAL, Td3Config, target_noise, "0.2", "the deviation of the target's next action",
            .min = 0, .max = 100),
    SETTING(REAL, Td3Config, noise_clip, "0.5", "the limit on that target's noise", .min = 0,
            .max = 100),
    {0},
};

static const Section td3_sections[] = {
    {"algo", off_policy_settings, 0},
    {"algo", critics_settings, offsetof(OffPolicyConfig, critics)},
    {"algo", td3_settings, 0},
    {"replay", replay_settings, offsetof(OffPolicyConfig, replay)},
    {"net", net_settings, offsetof(OffPolicyConfig, net)},
    {0},
};

typedef struct {
    OffPolicy base;
    const Td3Config *config;
    TanhActor actor, target_actor;
    float *target_weights; // the target actor's
    float *target_noise;
    float *loss_shares; // [B]
    float *actor_loss;
} Td3;

// The target is reward + discount * the least Q_target(next_obs, target actor's action + noise).
static void fit_critics(Td3 *td3, Targets targets) {
    OffPolicy *base = &td3->base;
    off_policy_sample(base);
    const float *next_action =
        tanh_actor_act(&td3->target_actor, td3->target_weights, base->next_features);
    off_policy_fit(base, critics_next_value(&base->critics, base->next_features, next_action),
                   targets);
}

// The loss is minus the mean of Q(obs, the actor's action).
static void improve_actor(Td3 *td3) {
    OffPolicy *base = &td3->base;
    Device *device = base->bench.device;
    const Optimizer *optimizer = &base->actor;
    const float *action = tanh_actor_act(&td3->actor, optimizer->weights, base->features);
    const float *d_action = critics_judge(&base->critics, td3->loss_shares, base->features, action,
                                          critics_verdict(&base->critics, VERDICT_FIRST));
    device->sum_rows(device, td3->actor_loss, td3->loss_shares, base->batch.config.size, 1);
    tanh_actor_backward(&td3->actor, (NetGradients){.params = optimizer->gradients},
                        optimizer->weights, d_action);
    optimizer_step_and_track(optimizer, td3->target_weights, (float)base->config->critics.tau);
}

// The target networks move only when the actor does.
static void critics_only(void *self) {
    Td3 *td3 = self;
    fit_critics(td3, TARGETS_STAY);
    gauges_record(td3->base.bench.gauges);
}

static void critics_and_actor(void *self) {
    Td3 *td3 = self;
    fit_critics(td3, TARGETS_FOLLOW);
    improve_actor(td3);
    gauges_record(td3->base.bench.gauges);
}

static Exploration td3_exploration(const void *self, int64_t version) {
    Exploration exploration = off_policy_exploration(self, version);
    exploration.deviation = (float)((const Td3 *)self)->config->noise;
    return exploration;
}

static bool td3_plan(Plan *plan, const void *config, const RunShape *shape, const Spaces *spaces,
                     Error *err) {
    (void)shape;
    return off_policy_plan(plan, config, spaces, "td3", HEAD_TANH, err);
}

static void *td3_create(const Workbench *bench) {
    Arena *arena = bench->arena;
    Td3 *td3 = NEW(Td3);
    td3->config = bench->config;
    off_policy_init(&td3->base, bench, critics_only, critics_and_actor);
    const Optimizer *optimizer = &td3->base.actor;
    int rows = td3->base.batch.config.size;

    td3->target_weights = ARENA_ARRAY(arena, float, optimizer->adam.count);
    state_add_computed(bench->state, "actor.target", td3->target_weights, optimizer->bytes);
    td3->target_noise = ARENA_ARRAY(arena, float, 1);
    tanh_actor_init(&td3->actor, bench, rows, PASS_WITH_GRADIENTS, (ActionNoise){0});
    tanh_actor_init(
        &td3->target_actor, bench, rows, PASS_FORWARD_ONLY,
        (ActionNoise){td3->target_noise, (float)td3->config->noise_clip, RNG_TARGET_NOISE});
    td3->loss_shares = ARENA_ARRAY(arena, float, rows);
    // It is state, since the updates between the actor's turns report it too.
    td3->actor_loss = ARENA_ARRAY(arena, float, 1);
    state_add_computed(bench->state, "actor.figures", td3->actor_loss, sizeof(float));
    return td3;
}

static void copy_to_target(const Td3 *td3) {
    Device *device = td3->base.bench.device;
    device->copy(device, td3->target_weights, td3->base.actor.weights, td3->base.actor.bytes);
}

static void td3_initialize(void *self) {
    Td3 *td3 = self;
    off_policy_initialize(&td3->base);
    copy_to_target(td3);
    set_scalar(td3->base.bench.device, td3->target_noise, (float)td3->config->target_noise);
    gauges_add(td3->base.bench.gauges, "actor_loss", td3->actor_loss);
}

static void td3_adopt(void *self, const float *weights) {
    off_policy_adopt(self, weights);
    copy_to_target(self);
}

const Algorithm algorithm_td3 = {
    .name = "td3",
    .summary = "twin delayed DDPG from a replay, for continuous actions",
    .config_size = sizeof(Td3Config),
    .sections = td3_sections,
    .plan = td3_plan,
    .create = td3_create,
    .destroy = free,
    .initialize = td3_initialize,
    .adopt = td3_adopt,
    .train = off_policy_train,
    .policy_weights = off_policy_weights,
    .exploration = td3_exploration,
};
