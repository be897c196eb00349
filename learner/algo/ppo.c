#include "learner/algo/ppo.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "learner/algo/on_policy.h"
#include "learner/algo/ppo_kernels.h"

typedef struct {
    OnPolicyConfig base;
    Schedule clip;
} PpoConfig;

typedef struct {
    OnPolicy base;
    float *clip; // device memory
    Routine update;
} Ppo;

// The policy climbs min(ratio * advantage, clamp(ratio, 1 - clip, 1 + clip) * advantage).
//
// A round is up to run.lag versions old. So the ratio is against the probabilities that the actors
// recorded, and the values are the present critic's.
static void update(void *self) {
    Ppo *ppo = self;
    OnPolicy *base = &ppo->base;
    PolicyLoss shared = on_policy_forward(base);
    ppo_loss(base->bench.device, base->batch.epoch.rows, (PpoLoss){shared, ppo->clip});
    on_policy_step(base);
}

// advantage = reward + gamma * next value - value + gamma * lambda * next advantage
static void estimate_advantages(OnPolicy *base) {
    on_policy_assess(base, NULL);
    gae(base->bench.device, base->rollout.points.streams,
        (Gae){.advantage = base->advantage,
              .target = base->target,
              .value = base->value,
              .points = base->rollout.points,
              .gamma = (float)base->config->gamma,
              .lambda = (float)base->config->lambda});
    summarize_advantages(&base->scaling, base->advantage, base->target, base->value);
}

static void ppo_train(void *self, int64_t round) {
    Ppo *ppo = self;
    OnPolicy *base = &ppo->base;
    const PpoConfig *config = base->bench.config;
    on_policy_begin_round(base, round);
    set_scalar(base->bench.device, ppo->clip,
               schedule_at(&config->clip, round * round_steps(base->bench.shape)));
    estimate_advantages(base);
    for (int64_t epoch = 0; epoch < config->base.epochs; epoch++)
        on_policy_run_epoch(base, &ppo->update);
}

static bool ppo_plan(Plan *plan, const void *settings, const RunShape *shape, const Spaces *spaces,
                     Error *err) {
    const PpoConfig *config = settings;
    return schedule_check(&config->clip, "algo.clip", err) &&
           on_policy_plan(plan, settings, shape, spaces, err);
}

static void *ppo_create(const Workbench *bench) {
    Ppo *ppo = NEW(Ppo);
    on_policy_init(&ppo->base, bench);
    ppo->clip = ARENA_ARRAY(bench->arena, float, 1);
    ppo->update = (Routine){.body = update, .context = ppo};
    return ppo;
}

#define KEY(...) SETTING_NAMED(PpoConfig, __VA_ARGS__)

static const Setting ppo_settings[] = {
    KEY(INT, "epochs", base.epochs, "4", "passes over each round", .min = 1, .max = 1000),
    KEY(REAL, "lambda", base.lambda, "0.95", "how far an advantage looks ahead; 0 for one step",
        .min = 0, .max = 1),
    KEY(REAL, "clip", clip.start, "0.2", "how far from 1 a ratio of probabilities gains anything",
        .min = 0, .max = 1000),
    KEY(REAL, "clip_end", clip.end, "0", "the clip that its schedule ends at", .min = 0,
        .max = 1000),
    KEY(CHOICE, "clip_schedule", clip.kind, "constant", "how the clip moves",
        .choices = SCHEDULE_CHOICES),
    KEY(SPAN, "clip_steps", clip.length, "100%", "steps over which the clip moves", .min = 1,
        .max = 1e15),
    {0},
};

static const Section ppo_sections[] = {
    {"algo", on_policy_settings, 0},
    {"algo", ppo_settings, 0},
    {"net", net_settings, offsetof(OnPolicyConfig, net.actor)},
    {"net", actor_critic_settings, 0},
    {0},
};

const Algorithm algorithm_ppo = {
    .name = "ppo",
    .summary = "proximal policy optimization, for any kind of action",
    .config_size = sizeof(PpoConfig),
    .sections = ppo_sections,
    .plan = ppo_plan,
    .create = ppo_create,
    .train = ppo_train,
    .destroy = free,
    .initialize = on_policy_initialize,
    .adopt = on_policy_adopt,
    .policy_weights = on_policy_weights,
    .exploration = on_policy_exploration,
};
