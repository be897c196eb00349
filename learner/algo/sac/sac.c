// Soft actor-critic with a learned temperature (Haarnoja et al., 2018). With many critics, a target
// from a few of them and an actor that learns seldom, it is REDQ (Chen et al., 2021).
//
// Equation numbers are those of "Soft Actor-Critic Algorithms and Applications", whose SAC has no
// value network. Here log pi is of the action within -1 and 1, so unlike CleanRL's it has no term
// for the environment's action scale.
#include "common/base/fmath.h"
#include "common/base/memory.h"
#include "learner/algo/sac/sac_kernels.h"
#include "learner/parts/fill.h"
#include "learner/parts/off_policy.h"
#include "learner/parts/squashed_actor.h"
#include "learner/parts/train_metrics.h"

enum { ACTOR_NETWORK, CRITICS_NETWORK }; // each draws its initial weights from other random numbers

typedef struct {
    OffPolicyConfig common;
    double temperature, target_entropy;
    bool learn_temperature;
} SacConfig;

typedef struct {
    AlgoContext context;
    const SacConfig *config;
    Batch batch;
    PolicyNets policy;
    Critics critics;
    SquashedActor pi, next_pi; // the same actor, at s and at s'
    Trainable log_alpha;       // the temperature's logarithm: one weight
    float *d_log_prob;         // [B]
    float *metrics;            // [B, SAC_METRICS]  weighted, for summing over rows
    float *means;              // [SAC_METRICS]  those sums
    DeviceGraph critic_update, full_update;
} Sac;

typedef struct {
    Sac *sac;
    Features features;
} SacActions;

static void act_now(void *context) {
    const SacActions *actions = context;
    squashed_actor_forward(&actions->sac->pi, actions->features.obs);
}

static void act_next(void *context) {
    const SacActions *actions = context;
    squashed_actor_forward(&actions->sac->next_pi, actions->features.next_obs);
}

// With `acted`, the actor has already made its passes.
static void update_critics(Sac *sac, Features features, bool acted) {
    Device *device = sac->context.device;
    Critics *critics = &sac->critics;

    // Equation 3: V(s') = min_i Q_target_i(s', a') - alpha * log pi(a'|s'),  a' ~ pi(.|s')
    float *next_value = NULL;
    BRANCH (device, &critics->target) {
        if (!acted) squashed_actor_forward(&sac->next_pi, features.next_obs);
        next_value = critics_target_value(critics, features.next_obs, sac->next_pi.action);
        sac_soft_value(device, critics->rows,
                       (SacSoftValue){next_value, sac->next_pi.log_prob, sac->log_alpha.weights});
    }

    // Equation 5, without its 1/2: minimize (Q_i(s, a) - (reward + discount * V(s')))^2, where
    // discount is gamma * (1 - terminated) for one step. The target networks then follow by tau.
    critics_backward(critics, sac->policy.d_features, features.obs, next_value);
    trainable_step_with_polyak(&critics->net, (float)sac->config->common.critics.tau);
    encoder_backward_and_step(&sac->policy, &sac->batch);
}

// Equation 9: minimize alpha * log pi(a|s) - min_i Q_i(s, a),  a ~ pi(.|s)
//
// The gradient reaches the actor by two paths: d_action from -Q, and d_log_prob from the first
// term.
static void update_actor(Sac *sac, Features features, bool acted, Branch *critic_step) {
    Device *device = sac->context.device;
    const Batch *batch = &sac->batch;
    if (!acted) squashed_actor_forward(&sac->pi, features.obs);
    device_join(device, critic_step);
    const float *d_action =
        critics_action_gradient(&sac->critics, features.obs, sac->pi.action, Q_MIN);
    sac_actor_loss(device, batch->config.size,
                   (SacActorLoss){.d_log_prob = sac->d_log_prob,
                                  .metrics = sac->metrics,
                                  .q_loss = sac->critics.actor_loss,
                                  .log_prob = sac->pi.log_prob,
                                  .log_alpha = sac->log_alpha.weights,
                                  .row_weights = {batch->valid, batch->valid_count}});
    device->sum_rows(device, sac->means, sac->metrics, batch->config.size, SAC_METRICS);
    squashed_actor_backward(&sac->pi, d_action, sac->d_log_prob);
    trainable_step(&sac->policy.actor);
}

// Minimize log(alpha) * (entropy - target entropy). Equation 18 has alpha for log(alpha): both have
// the same fixed point, and this gradient does not vanish with alpha. The entropy is the mean of
// -log pi(a|s) over the actions that update_actor sampled.
static void update_temperature(const Sac *sac) {
    float target_entropy = (float)(sac->config->target_entropy * sac->pi.actions);
    sac_temperature_gradient(sac->context.device, 1,
                             (SacTemperatureGradient){.gradient = sac->log_alpha.grads,
                                                      .entropy = &sac->means[SAC_ENTROPY],
                                                      .valid_count = sac->batch.valid_count,
                                                      .target_entropy = target_entropy});
    trainable_step(&sac->log_alpha);
}

static void full_update(void *self) {
    Sac *sac = self;
    Features features = sample_and_encode(&sac->policy, &sac->batch, sac->context.updates);
    // A CPU has no branches, so it makes the actor's two passes side by side.
    bool acted = sac->context.device->is_host;
    int64_t work = 2 * sac->policy.actor.model.multiply_adds * sac->pi.rows;
    if (acted)
        device_fork(sac->context.device,
                    &(Fork){{act_now, act_next}, &(SacActions){sac, features}, work});
    Branch critic_step = {0};
    BRANCH (sac->context.device, &critic_step) update_critics(sac, features, acted);
    update_actor(sac, features, acted, &critic_step);
    if (sac->config->learn_temperature) update_temperature(sac);
    train_metrics_record(sac->context.metrics);
}

// With algo.actor_every above 1, the updates in between.
static void critic_update(void *self) {
    Sac *sac = self;
    update_critics(sac, sample_and_encode(&sac->policy, &sac->batch, sac->context.updates), false);
    train_metrics_record(sac->context.metrics);
}

static void sac_train(void *self, int64_t round) {
    Sac *sac = self;
    const OffPolicyConfig *config = &sac->config->common;
    replay_normalizer_add_round(&sac->policy.normalizer, round);
    if (round < replay_first_round(&config->replay, sac->context.shape)) return; // still filling

    LearningRates lr = off_policy_set_lr(&sac->context, &sac->policy, &sac->critics, round);
    trainable_set_lr(&sac->log_alpha, lr.actor);
    off_policy_run_updates(&sac->context, round, &sac->full_update, &sac->critic_update);
}

static Exploration sac_exploration(const void *self, int64_t version) {
    const Sac *sac = self;
    return off_policy_exploration(&sac->config->common, sac->context.shape, version);
}

static bool sac_plan(Plan *plan, const void *config, const RunShape *shape, const Spaces *spaces,
                     Error *err) {
    (void)shape;
    return off_policy_plan(plan, config, spaces, "sac", HEAD_SQUASHED_GAUSSIAN, err);
}

static AlgoInstance sac_create(const AlgoContext *context) {
    const OffPolicyConfig *config = context->config;
    Arena *arena = context->arena;
    int rows = (int)config->batch;
    Sac *sac = NEW(Sac);
    sac->context = *context;
    sac->config = context->config;
    sac->critic_update = (DeviceGraph){.body = critic_update, .context = sac};
    sac->full_update = (DeviceGraph){.body = full_update, .context = sac};

    batch_init(&sac->batch, context->replay, arena, off_policy_batch(config, context->shape));
    policy_nets_init(&sac->policy, context, &sac->batch, config->normalize,
                     (ModelInit){.network = ACTOR_NETWORK});
    critics_init(&sac->critics, context, &sac->batch, &config->critics, &config->net,
                 context->policy->net.inputs, (ModelInit){.network = CRITICS_NETWORK});
    const Trainable *actor = &sac->policy.actor;
    squashed_actor_init(&sac->pi, context, actor, rows, PASS_WITH_GRADIENTS, RNG_POLICY_NOISE);
    squashed_actor_init(&sac->next_pi, context, actor, rows, PASS_FORWARD_ONLY, RNG_TARGET_NOISE);
    trainable_init(&sac->log_alpha, context, "log_temperature", &(Model){.tensors.floats = 1},
                   (TrainableConfig){.adam = adam_without_norm()});
    sac->d_log_prob = ARENA_ARRAY(arena, float, rows);
    sac->metrics = arena_take(arena, rows, SAC_METRICS * sizeof(float));
    // The updates that skip the actor report its latest metrics again, so those are state.
    sac->means = ARENA_ARRAY(arena, float, SAC_METRICS);
    state_add_computed(context->state, "actor.figures", sac->means, SAC_METRICS * sizeof(float));
    return (AlgoInstance){sac, sac->policy.weights, &sac->policy.normalizer.stats};
}

static void sac_initialize(void *self) {
    Sac *sac = self;
    TrainMetrics *metrics = sac->context.metrics;
    policy_nets_initialize(&sac->policy, sac->context.shape->seed);
    set_scalar(sac->context.device, sac->log_alpha.weights,
               fmath_log((float)sac->config->temperature));
    critics_initialize(&sac->critics, metrics);
    off_policy_add_lr_metrics(&sac->context, &sac->policy, &sac->critics);
    train_metrics_add(metrics, "actor_loss", &sac->means[SAC_ACTOR_LOSS]);
    train_metrics_add(metrics, "entropy", &sac->means[SAC_ENTROPY]);
    train_metrics_add(metrics, "temperature", &sac->means[SAC_TEMPERATURE]);
}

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

static const Section sac_sections[] = {OFF_POLICY_SECTIONS(sac_settings), {0}};

static const Default defaults[] = {COMMON_DEFAULTS, {0}};

const Algorithm algorithm_sac = {
    .name = "sac",
    .summary = "soft actor-critic and REDQ from a replay, for continuous actions",
    .config_size = sizeof(SacConfig),
    .sections = sac_sections,
    .defaults = defaults,
    .plan = sac_plan,
    .create = sac_create,
    .initialize = sac_initialize,
    .train = sac_train,
    .exploration = sac_exploration,
};
