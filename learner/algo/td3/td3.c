// Twin delayed DDPG (Fujimoto et al., 2018), with any number of critics.
#include "common/base/memory.h"
#include "learner/parts/fill.h"
#include "learner/parts/off_policy.h"
#include "learner/parts/tanh_actor.h"
#include "learner/parts/train_metrics.h"

enum { ACTOR_NETWORK, CRITICS_NETWORK };

typedef struct {
    OffPolicyConfig common;
    double noise, target_noise, noise_clip;
} Td3Config;

typedef struct {
    AlgoContext context;
    const Td3Config *config;
    Batch batch;
    PolicyNets policy;
    Critics critics;
    TanhActor pi, target_pi;
    float *target_noise; // its std, in device memory
    float *actor_loss;
    DeviceGraph critic_update, full_update;
} Td3;

// Samples a batch, and finds the critics' gradients on it.
static Features backward_critics(Td3 *td3) {
    Features features = sample_and_encode(&td3->policy, &td3->batch, td3->context.updates);

    // Target policy smoothing: a' = pi_target(s') + clipped noise
    const float *next_value = NULL;
    BRANCH (td3->context.device, &td3->critics.target) {
        const float *next_action =
            tanh_actor_forward(&td3->target_pi, td3->policy.actor.target, features.next_obs);
        next_value = critics_target_value(&td3->critics, features.next_obs, next_action);
    }

    // Clipped double Q: minimize (Q_i(s, a) - (reward + discount * min_j Q_target_j(s', a')))^2
    critics_backward(&td3->critics, td3->policy.d_features, features.obs, next_value);
    return features;
}

// Delayed policy updates: most leave the actor and all target networks alone.
static void critic_update(void *self) {
    Td3 *td3 = self;
    backward_critics(td3);
    trainable_step(&td3->critics.net);
    encoder_backward_and_step(&td3->policy, &td3->batch);
    train_metrics_record(td3->context.metrics);
}

static void full_update(void *self) {
    Td3 *td3 = self;
    Device *device = td3->context.device;
    Critics *critics = &td3->critics;
    float tau = (float)td3->config->common.critics.tau;
    Features features = backward_critics(td3);
    trainable_step_with_polyak(&critics->net, tau);
    encoder_backward_and_step(&td3->policy, &td3->batch);

    // Minimize -Q_1(s, pi(s))
    const float *action = tanh_actor_forward(&td3->pi, td3->policy.actor.weights, features.obs);
    const float *d_action = critics_action_gradient(critics, features.obs, action, Q_FIRST);
    device->sum_rows(device, td3->actor_loss, critics->actor_loss, critics->rows, 1);
    tanh_actor_backward(&td3->pi, d_action, 0.0f);
    trainable_step_with_polyak(&td3->policy.actor, tau);
    train_metrics_record(td3->context.metrics);
}

static void td3_train(void *self, int64_t round) {
    Td3 *td3 = self;
    const OffPolicyConfig *config = &td3->config->common;
    replay_normalizer_add_round(&td3->policy.normalizer, round);
    if (round < replay_first_round(&config->replay, td3->context.shape)) return; // still filling

    off_policy_set_lr(&td3->context, &td3->policy, &td3->critics, round);
    off_policy_run_updates(&td3->context, round, &td3->full_update, &td3->critic_update);
}

static Exploration td3_exploration(const void *self, int64_t version) {
    const Td3 *td3 = self;
    Exploration exploration =
        off_policy_exploration(&td3->config->common, td3->context.shape, version);
    exploration.std = (float)td3->config->noise;
    return exploration;
}

static bool td3_plan(Plan *plan, const void *config, const RunShape *shape, const Spaces *spaces,
                     Error *err) {
    (void)shape;
    return off_policy_plan(plan, config, spaces, "td3", HEAD_TANH, err);
}

static AlgoInstance td3_create(const AlgoContext *context) {
    const OffPolicyConfig *config = context->config;
    Arena *arena = context->arena;
    int rows = (int)config->batch;
    Td3 *td3 = NEW(Td3);
    td3->context = *context;
    td3->config = context->config;
    td3->critic_update = (DeviceGraph){.body = critic_update, .context = td3};
    td3->full_update = (DeviceGraph){.body = full_update, .context = td3};

    batch_init(&td3->batch, context->replay, arena, off_policy_batch(config, context->shape));
    policy_nets_init(&td3->policy, context, &td3->batch, config->normalize,
                     (ModelInit){.network = ACTOR_NETWORK});
    critics_init(&td3->critics, context, &td3->batch, &config->critics, &config->net,
                 context->policy->net.inputs, (ModelInit){.network = CRITICS_NETWORK});
    Trainable *actor = &td3->policy.actor;
    trainable_add_target(actor, context);
    td3->target_noise = ARENA_ARRAY(arena, float, 1);
    ActionNoise smoothing = {td3->target_noise, (float)td3->config->noise_clip, RNG_TARGET_NOISE};
    tanh_actor_init(&td3->pi, context, actor, rows, PASS_WITH_GRADIENTS, (ActionNoise){0});
    tanh_actor_init(&td3->target_pi, context, actor, rows, PASS_FORWARD_ONLY, smoothing);
    // The updates that skip the actor report its latest metrics again, so those are state.
    td3->actor_loss = ARENA_ARRAY(arena, float, 1);
    state_add_computed(context->state, "actor.figures", td3->actor_loss, sizeof(float));
    return (AlgoInstance){td3, td3->policy.weights, &td3->policy.normalizer.stats};
}

static void td3_initialize(void *self) {
    Td3 *td3 = self;
    policy_nets_initialize(&td3->policy, td3->context.shape->seed);
    critics_initialize(&td3->critics, td3->context.metrics);
    off_policy_add_lr_metrics(&td3->context, &td3->policy, &td3->critics);
    set_scalar(td3->context.device, td3->target_noise, (float)td3->config->target_noise);
    train_metrics_add(td3->context.metrics, "actor_loss", td3->actor_loss);
}

static void td3_warm_start(void *self) { trainable_copy_to_target(&((Td3 *)self)->policy.actor); }

static const Setting td3_settings[] = {
    OFF_POLICY_ACTOR_EVERY("2"),
    SETTING(REAL, Td3Config, noise, "0.1",
            "the std of exploring actions, where their bounds are -1 and 1", .min = 0, .max = 100),
    SETTING(REAL, Td3Config, target_noise, "0.2", "the std of the target's next action", .min = 0,
            .max = 100),
    SETTING(REAL, Td3Config, noise_clip, "0.5", "the limit on that target's noise", .min = 0,
            .max = 100),
    {0},
};

static const Section td3_sections[] = {OFF_POLICY_SECTIONS(td3_settings), {0}};

static const Default defaults[] = {COMMON_DEFAULTS, {0}};

const Algorithm algorithm_td3 = {
    .name = "td3",
    .summary = "twin delayed DDPG from a replay, for continuous actions",
    .config_size = sizeof(Td3Config),
    .sections = td3_sections,
    .defaults = defaults,
    .plan = td3_plan,
    .create = td3_create,
    .initialize = td3_initialize,
    .warm_start = td3_warm_start,
    .train = td3_train,
    .exploration = td3_exploration,
};
