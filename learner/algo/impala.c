#include "learner/algo/impala.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "learner/algo/impala_kernels.h"
#include "learner/algo/on_policy.h"

typedef struct {
    OnPolicyConfig base;
    double max_rho, max_trace;
} ImpalaConfig;

typedef struct {
    OnPolicy base;
    float *log_prob; // [points], device memory
    Routine update;
} Impala;

// The policy climbs min(ratio, max_rho) * advantage * log probability.
static void update(void *self) {
    OnPolicy *base = self;
    const ImpalaConfig *config = base->bench.config;
    ImpalaLoss loss = {on_policy_forward(base), (float)config->max_rho};
    impala_loss(base->bench.device, base->batch.epoch.rows, loss);
    on_policy_step(base);
}

// V-trace: n-step targets, whose steps weigh less where the present policy would have acted
// otherwise.
static void estimate_targets(Impala *impala) {
    OnPolicy *base = &impala->base;
    const ImpalaConfig *config = base->bench.config;
    on_policy_assess(base, impala->log_prob);
    vtrace(base->bench.device, base->rollout.points.streams,
           (Vtrace){.advantage = base->advantage,
                    .target = base->target,
                    .value = base->value,
                    .log_prob = impala->log_prob,
                    .points = base->rollout.points,
                    .gamma = (float)config->base.gamma,
                    .lambda = (float)config->base.lambda,
                    .max_rho = (float)config->max_rho,
                    .max_trace = (float)config->max_trace});
    summarize_advantages(&base->scaling, base->advantage, base->target, base->value);
}

// The paper takes one step on a batch of whole trajectories: one epoch of one minibatch. With more,
// the targets are renewed for each epoch, and the policy loss's rho for each minibatch.
static void impala_train(void *self, int64_t round) {
    Impala *impala = self;
    on_policy_begin_round(&impala->base, round);
    for (int64_t epoch = 0; epoch < impala->base.config->epochs; epoch++) {
        estimate_targets(impala);
        on_policy_run_epoch(&impala->base, &impala->update);
    }
}

static void *impala_create(const Workbench *bench) {
    Impala *impala = NEW(Impala);
    on_policy_init(&impala->base, bench);
    impala->log_prob = ARENA_ARRAY(bench->arena, float, rollout_capacity(&impala->base.rollout));
    impala->update = (Routine){.body = update, .context = impala};
    return impala;
}

#define KEY(...) SETTING_NAMED(ImpalaConfig, __VA_ARGS__)

static const Setting impala_settings[] = {
    KEY(INT, "epochs", base.epochs, "1", "passes over each round", .min = 1, .max = 1000),
    KEY(REAL, "lambda", base.lambda, "1", "how far a target looks ahead; 0 for one step", .min = 0,
        .max = 1),
    SETTING(REAL, ImpalaConfig, max_rho, "1", "the largest weight of a step's own error", .min = 0,
            .max = 1e9),
    SETTING(REAL, ImpalaConfig, max_trace, "1", "the largest weight that a step gives later errors",
            .min = 0, .max = 1e9),
    {0},
};

static const Section impala_sections[] = {
    {"algo", on_policy_settings, 0},
    {"algo", impala_settings, 0},
    {"net", net_settings, offsetof(OnPolicyConfig, net.actor)},
    {"net", actor_critic_settings, 0},
    {0},
};

const Algorithm algorithm_impala = {
    .name = "impala",
    .summary = "an actor and a critic with V-trace, for any kind of action",
    .config_size = sizeof(ImpalaConfig),
    .sections = impala_sections,
    .plan = on_policy_plan,
    .create = impala_create,
    .train = impala_train,
    .destroy = free,
    .initialize = on_policy_initialize,
    .adopt = on_policy_adopt,
    .policy_weights = on_policy_weights,
    .exploration = on_policy_exploration,
};
