#include "learner/algo/sac.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "learner/algo/gauges.h"
#include "learner/algo/off_policy.h"
#include "learner/algo/sac_kernels.h"
#include "learner/algo/squashed_actor.h"

typedef struct {
    OffPolicyConfig base;
    double temperature, target_entropy;
    bool learn_temperature;
} SacConfig;

static const Setting sac_settings[] = {
    OFF_POLICY_ACTOR_EVERY("1"),
    SETTING(REAL, SacConfig, temperature, "1", "the reward for a unit of entropy, at the start",
            .min = 1e-9, .max = 1e9),
    SETTING(BOOL, SacConfig, learn_temperature, "true",
            "the temperature moves so as to hold the entropy at its target"),
    // Nothing within -1 and 1 has more entropy than the uniform's log(2).
    SETTING(REAL, SacConfig, target_entropy, "-1",
            "that target, for each number of an action whose bounds are -1 and 1", .min = -20,
            .max = 0.68),
    {0},
};

static const Section sac_sections[] = {
    {"algo", off_policy_settings, 0},
    {"algo", critics_settings, offsetof(OffPolicyConfig, critics)},
    {"algo", sac_settings, 0},
    {"replay", replay_settings, offsetof(OffPolicyConfig, replay)},
    {"net", net_settings, offsetof(OffPolicyConfig, net)},
    {0},
};

typedef struct {
    OffPolicy base;
    const SacConfig *config;
    SquashedActor actor, next_actor; // the same weights, at obs and at next_obs
    Optimizer log_temperature;       // of one weight
    float *q_loss, *d_log_prob;      // [B]
    float *figures;                  // [B, SAC_FIGURES]
    float *means;                    // [SAC_FIGURES]
} Sac;

// The target is reward + discount * (the least Q_target(next_obs, a') - temperature * log p(a')).
static void fit_critics(Sac *sac) {
    OffPolicy *base = &sac->base;
    SquashedActor *next = &sac->next_actor;
    off_policy_sample(base);
    squashed_actor_act(next, base->actor.weights, base->next_features);
    float *next_value = critics_next_value(&base->critics, base->next_features, next->action);
    sac_soften(base->bench.device, base->batch.config.size,
               (SacSoften){next_value, next->log_prob, sac->log_temperature.weights});
    off_policy_fit(base, next_value, TARGETS_FOLLOW);
}

// The loss is the mean of temperature * log p(a) - Q(obs, a), for a fresh draw a.
static void improve_actor(Sac *sac) {
    OffPolicy *base = &sac->base;
    Device *device = base->bench.device;
    const Batch *batch = &base->batch;
    const Optimizer *optimizer = &base->actor;
    squashed_actor_act(&sac->actor, optimizer->weights, base->features);
    const float *d_action =
        critics_judge(&base->critics, sac->q_loss, base->features, sac->actor.action,
                      critics_verdict(&base->critics, VERDICT_LEAST));
    sac_actor_loss(device, batch->config.size,
                   (SacActorLoss){.d_log_prob = sac->d_log_prob,
                                  .figures = sac->figures,
                                  .q_loss = sac->q_loss,
                                  .log_prob = sac->actor.log_prob,
                                  .log_temperature = sac->log_temperature.weights,
                                  .shares = {batch->valid, batch->valid_count}});
    device->sum_rows(device, sac->means, sac->figures, batch->config.size, SAC_FIGURES);
    squashed_actor_backward(&sac->actor, (NetGradients){.params = optimizer->gradients},
                            optimizer->weights, d_action, sac->d_log_prob);
    optimizer_step(optimizer);
}

// The loss is log(temperature) * (entropy - its target).
static void tune_temperature(const Sac *sac) {
    sac_temperature_slope(
        sac->base.bench.device, 1,
        (SacTemperatureSlope){.gradient = sac->log_temperature.gradients,
                              .entropy = &sac->means[SAC_ENTROPY],
                              .valid_count = sac->base.batch.valid_count,
                              .target_entropy =
                                  (float)(sac->config->target_entropy * sac->actor.actions)});
    optimizer_step(&sac->log_temperature);
}

static void critics_only(void *self) {
    Sac *sac = self;
    fit_critics(sac);
    gauges_record(sac->base.bench.gauges);
}

static void critics_and_actor(void *self) {
    Sac *sac = self;
    fit_critics(sac);
    improve_actor(sac);
    if (sac->config->learn_temperature) tune_temperature(sac);
    gauges_record(sac->base.bench.gauges);
}

static void sac_train(void *self, int64_t round) {
    Sac *sac = self;
    optimizer_set_rate(&sac->log_temperature, off_policy_rate(&sac->base, round));
    off_policy_train(self, round);
}

static bool sac_plan(Plan *plan, const void *config, const RunShape *shape, const Spaces *spaces,
                     Error *err) {
    (void)shape;
    return off_policy_plan(plan, config, spaces, "sac", HEAD_SQUASHED_GAUSSIAN, err);
}

static void *sac_create(const Workbench *bench) {
    Arena *arena = bench->arena;
    Sac *sac = NEW(Sac);
    sac->config = bench->config;
    off_policy_init(&sac->base, bench, critics_only, critics_and_actor);
    int rows = sac->base.batch.config.size;

    squashed_actor_init(&sac->actor, bench, rows, PASS_WITH_GRADIENTS, RNG_POLICY_NOISE);
    squashed_actor_init(&sac->next_actor, bench, rows, PASS_FORWARD_ONLY, RNG_TARGET_NOISE);
    optimizer_init(&sac->log_temperature, bench, "log_temperature", 1, adam_without_norm());
    sac->q_loss = ARENA_ARRAY(arena, float, rows);
    sac->d_log_prob = ARENA_ARRAY(arena, float, rows);
    sac->figures = ARENA_ARRAY(arena, float, ((int64_t)rows * SAC_FIGURES));
    // They are state, since the updates between the actor's turns report them too.
    sac->means = ARENA_ARRAY(arena, float, SAC_FIGURES);
    state_add_computed(bench->state, "actor.figures", sac->means, SAC_FIGURES * sizeof(float));
    return sac;
}

static void sac_initialize(void *self) {
    Sac *sac = self;
    off_policy_initialize(&sac->base);
    set_scalar(sac->base.bench.device, sac->log_temperature.weights,
               fmath_log((float)sac->config->temperature));

    Gauges *gauges = sac->base.bench.gauges;
    gauges_add(gauges, "actor_loss", &sac->means[SAC_ACTOR_LOSS]);
    gauges_add(gauges, "entropy", &sac->means[SAC_ENTROPY]);
    gauges_add(gauges, "temperature", &sac->means[SAC_TEMPERATURE]);
}

const Algorithm algorithm_sac = {
    .name = "sac",
    .summary = "soft actor-critic and REDQ from a replay, for continuous actions",
    .config_size = sizeof(SacConfig),
    .sections = sac_sections,
    .plan = sac_plan,
    .create = sac_create,
    .destroy = free,
    .initialize = sac_initialize,
    .adopt = off_policy_adopt,
    .train = sac_train,
    .policy_weights = off_policy_weights,
    .exploration = off_policy_exploration,
};
