#include "learner/algo/drq/drq.h"

#include "common/base/memory.h"
#include "learner/parts/fill.h"
#include "learner/parts/tanh_actor.h"
#include "learner/parts/train_metrics.h"

enum { ACTOR_NETWORK, TRUNK_NETWORK, CRITICS_NETWORK };

typedef struct {
    AlgoContext context;
    const DrqConfig *config;
    Batch batch;
    PolicyNets policy;
    Critics critics;
    Trainable trunk; // the critics', with a target network; the actor's is its first layer
    ModelPass trunk_pass, target_trunk_pass;
    TanhActor pi, next_pi; // the same actor, at s and at s'
    float *noise_std;      // device memory
    float *d_trunk;        // [B, net.trunk]
    float *actor_loss;
    DeviceGraph critic_update, full_update;
} Drq;

// Trains the critics on randomly shifted images, and leaves the encoder's gradient in d_features.
static void update_critics(Drq *drq, Features features) {
    Critics *critics = &drq->critics;
    const Trainable *trunk = &drq->trunk;
    float tau = (float)drq->config->common.critics.tau;
    int rows = critics->rows;

    // V(s') = min_i Q_target_i(s', pi(s') + clipped noise)
    const float *next_value = NULL;
    BRANCH (drq->context.device, &critics->target) {
        const float *next_action =
            tanh_actor_forward(&drq->next_pi, drq->policy.actor.weights, features.next_obs);
        const float *next_h =
            model_apply(&drq->target_trunk_pass, trunk->target, features.next_obs, rows);
        next_value = critics_target_value(critics, next_h, next_action);
    }

    // Minimize (Q_i(s, a) - (n-step reward + discount * V(s')))^2
    const float *h = model_apply(&drq->trunk_pass, trunk->weights, features.obs, rows);
    critics_backward(critics, drq->d_trunk, h, next_value);
    model_backward(&drq->trunk_pass, trunk->weights,
                   (ModelGradients){.outputs = {drq->d_trunk},
                                    .rows = rows,
                                    .weights = trunk->grads,
                                    .input = drq->policy.d_features});
    trainable_step_with_polyak(&critics->net, tau);
    trainable_step_with_polyak(trunk, tau);
}

// Minimize -min_i Q_i(s, pi(s) + clipped noise). The features are detached, and are those from
// before the encoder's step.
static void update_actor(Drq *drq, Features features, const float *action) {
    Device *device = drq->context.device;
    Critics *critics = &drq->critics;
    const float *h = model_apply(&drq->trunk_pass, drq->trunk.weights, features.obs, critics->rows);
    const float *d_action = critics_action_gradient(critics, h, action, Q_MIN);
    device->sum_rows(device, drq->actor_loss, critics->actor_loss, critics->rows, 1);
    tanh_actor_backward(&drq->pi, d_action, (float)drq->config->pre_tanh_penalty);
    trainable_step(&drq->policy.actor);
}

static void full_update(void *self) {
    Drq *drq = self;
    Features features = sample_and_encode(&drq->policy, &drq->batch, drq->context.updates);
    Device *device = drq->context.device;
    Branch critics = {0}, encoder = {0};
    BRANCH (device, &critics) {
        update_critics(drq, features);
    }
    const float *action = tanh_actor_forward(&drq->pi, drq->policy.actor.weights, features.obs);
    device_join(device, &critics);
    BRANCH (device, &encoder) {
        encoder_backward_and_step(&drq->policy, &drq->batch);
    }
    update_actor(drq, features, action);
    device_join(device, &encoder);
    train_metrics_record(drq->context.metrics);
}

// With algo.actor_every above 1, the updates in between.
static void critic_update(void *self) {
    Drq *drq = self;
    update_critics(drq, sample_and_encode(&drq->policy, &drq->batch, drq->context.updates));
    encoder_backward_and_step(&drq->policy, &drq->batch);
    train_metrics_record(drq->context.metrics);
}

static float noise_std_at(const Drq *drq, int64_t round) {
    return schedule_at(&drq->config->noise, round * round_steps(drq->context.shape));
}

static void drq_train(void *self, int64_t round) {
    Drq *drq = self;
    const OffPolicyConfig *config = &drq->config->common;
    replay_normalizer_add_round(&drq->policy.normalizer, round);
    if (round < replay_first_round(&config->replay, drq->context.shape)) return; // still filling

    LearningRates lr = off_policy_set_lr(&drq->context, &drq->policy, &drq->critics, round);
    trainable_set_lr(&drq->trunk, lr.critics);
    set_scalar(drq->context.device, drq->noise_std, noise_std_at(drq, round));
    off_policy_run_updates(&drq->context, round, &drq->full_update, &drq->critic_update);
}

static Exploration drq_exploration(const void *self, int64_t version) {
    const Drq *drq = self;
    Exploration exploration =
        off_policy_exploration(&drq->config->common, drq->context.shape, version);
    exploration.std = noise_std_at(drq, version);
    return exploration;
}

NetSpec drq_trunk(const DrqConfig *config, const EncoderSpec *encoder) {
    return (NetSpec){.inputs = encoder_features(encoder),
                     .ensemble_size = 1,
                     .layer_count = 1,
                     .layers = {{LAYER_NORMALIZED, (int)config->trunk, ACTIVATION_TANH}}};
}

static bool plan_actor(PolicySpec *policy, const DrqConfig *config, Error *err) {
    if (config->common.net.hidden.count + 2 > NET_MAX_LAYERS)
        return bad_input(err, "net.hidden: drq takes at most %d hidden layers", NET_MAX_LAYERS - 2);
    NetSpec head, *net = &policy->net;
    if (!net_spec_from_config(&head, &config->common.net, (int)config->trunk,
                              policy->spaces.actions.count, 1, err))
        return false;
    *net = drq_trunk(config, &policy->encoder);
    for (int i = 0; i < head.layer_count; i++) net->layers[net->layer_count++] = head.layers[i];
    return net_spec_check(net, err) || failure_in(err, "net.encoder and net.trunk");
}

// A backward pass costs a forward one for the weights' gradient, and another for the input's, which
// the first layers of the encoder and the actor skip.
static double update_multiply_adds(const DrqConfig *config, const PolicySpec *policy,
                                   const NetSpec *critics_spec) {
    Model model = encoder_model(&policy->encoder, (ModelInit){0});
    int first = 0;
    while (first + 1 < model.count && !model.ops[first].type) first++; // past the inputs
    int64_t encoder = 4 * model.multiply_adds - model.ops[first].multiply_adds;
    int64_t trunk = policy->net.inputs * config->trunk;
    int64_t actor = net_model(&policy->net, (ModelInit){0}).multiply_adds;
    int64_t critics = net_model(critics_spec, (ModelInit){0}).multiply_adds;
    double for_critics = (double)(encoder + actor + 4 * (trunk + critics));
    double for_actor = (double)(3 * actor + 2 * critics);
    return (double)config->common.batch *
           (for_critics + for_actor / (double)config->common.actor_every);
}

static bool drq_plan(Plan *plan, const void *settings, const RunShape *shape, const Spaces *spaces,
                     Error *err) {
    (void)shape;
    const DrqConfig *config = settings;
    const OffPolicyConfig *common = &config->common;
    PolicySpec *policy = &plan->policy;
    NetSpec critics;
    if (!off_policy_plan_encoder(plan, common, spaces, "drq", HEAD_TANH, err) ||
        !schedule_check(&config->noise, "algo.noise", err) || !plan_actor(policy, config, err) ||
        !critics_plan(&critics, &common->critics, &common->net, (int)config->trunk, spaces, err))
        return false;
    policy->centered = !policy->normalized; // the normalizer subtracts a mean of its own
    plan->multiply_adds = update_multiply_adds(config, policy, &critics);
    return true;
}

static ModelInit orthogonal(int network) {
    return (ModelInit){.scheme = INIT_ORTHOGONAL, .network = network};
}

static AlgoInstance drq_create(const AlgoContext *context) {
    const OffPolicyConfig *config = context->config;
    Arena *arena = context->arena;
    int rows = (int)config->batch;
    Drq *drq = NEW(Drq);
    drq->context = *context;
    drq->config = context->config;
    drq->critic_update = (DeviceGraph){.body = critic_update, .context = drq};
    drq->full_update = (DeviceGraph){.body = full_update, .context = drq};

    BatchConfig batch = off_policy_batch(config, context->shape);
    batch.max_shift = (int)drq->config->shift;
    batch.centered = context->policy->centered;
    batch_init(&drq->batch, context->replay, arena, batch);
    policy_nets_init(&drq->policy, context, &drq->batch, config->normalize,
                     orthogonal(ACTOR_NETWORK));
    critics_init(&drq->critics, context, &drq->batch, &config->critics, &config->net,
                 (int)drq->config->trunk, orthogonal(CRITICS_NETWORK));

    NetSpec spec = drq_trunk(drq->config, &context->policy->encoder);
    Model trunk = net_model(&spec, orthogonal(TRUNK_NETWORK));
    trainable_init(&drq->trunk, context, "trunk", &trunk,
                   (TrainableConfig){.adam = adam_without_norm()});
    trainable_add_target(&drq->trunk, context);
    model_pass_init(&drq->trunk_pass, context->device, arena, &trunk, rows,
                    PASS_WITH_INPUT_GRADIENTS);
    model_pass_init(&drq->target_trunk_pass, context->device, arena, &trunk, rows,
                    PASS_FORWARD_ONLY);
    drq->d_trunk = arena_take(arena, rows, drq->config->trunk * sizeof(float));

    drq->noise_std = ARENA_ARRAY(arena, float, 1);
    float clip = (float)drq->config->noise_clip;
    tanh_actor_init(&drq->next_pi, context, &drq->policy.actor, rows, PASS_FORWARD_ONLY,
                    (ActionNoise){drq->noise_std, clip, RNG_TARGET_NOISE});
    tanh_actor_init(&drq->pi, context, &drq->policy.actor, rows, PASS_WITH_GRADIENTS,
                    (ActionNoise){drq->noise_std, clip, RNG_POLICY_NOISE});
    // The updates that skip the actor report its latest metrics again, so those are state.
    drq->actor_loss = ARENA_ARRAY(arena, float, 1);
    state_add_computed(context->state, "actor.figures", drq->actor_loss, sizeof(float));
    return (AlgoInstance){drq, drq->policy.weights, &drq->policy.normalizer.stats};
}

static void drq_initialize(void *self) {
    Drq *drq = self;
    policy_nets_initialize(&drq->policy, drq->context.shape->seed);
    trainable_initialize(&drq->trunk, drq->context.shape->seed);
    critics_initialize(&drq->critics, drq->context.metrics);
    off_policy_add_lr_metrics(&drq->context, &drq->policy, &drq->critics);
    train_metrics_add(drq->context.metrics, "actor_loss", drq->actor_loss);
}

#define KEY(...) SETTING_NAMED(DrqConfig, __VA_ARGS__)

static const Setting drq_settings[] = {
    OFF_POLICY_ACTOR_EVERY("1"),
    SETTING(INT, DrqConfig, shift, "4",
            "each image trained on moves by up to this many pixels along each axis", .min = 0,
            .max = 1024),
    KEY(REAL, "noise", noise.start, "1",
        "the std of the noise on actions at the start, where their bounds are -1 and 1", .min = 0,
        .max = 100),
    KEY(REAL, "noise_end", noise.end, "0.1", "the std that its schedule ends at", .min = 0,
        .max = 100),
    KEY(CHOICE, "noise_schedule", noise.kind, "linear", "how that std moves",
        .choices = SCHEDULE_CHOICES),
    KEY(SPAN, "noise_steps", noise.length, "20%", "steps over which that std moves", .min = 1,
        .max = 1e15),
    SETTING(REAL, DrqConfig, noise_clip, "0.3", "the limit on that noise within an update",
            .min = 0, .max = 100),
    SETTING(REAL, DrqConfig, pre_tanh_penalty, "0",
            "the weight, in the actor's loss, of its mean squared output before the tanh", .min = 0,
            .max = 1000),
    {0},
};

static const Setting trunk_settings[] = {
    SETTING(INT, DrqConfig, trunk, "50", "the width of the normalized layer after the encoder",
            .min = 1, .max = NET_MAX_WIDTH),
    {0},
};

static const Section drq_sections[] = {
    OFF_POLICY_SECTIONS(drq_settings),
    {"net", trunk_settings, 0},
    {0},
};

// The last two are the paper's.
static const Default defaults[] = {
    COMMON_DEFAULTS, {"algo.n_step", "3"}, {"algo.tau", "0.01"}, {0}};

const Algorithm algorithm_drq = {
    .name = "drq",
    .summary = "DrQ-v2: continuous actions from pixels, with random shifts",
    .config_size = sizeof(DrqConfig),
    .sections = drq_sections,
    .defaults = defaults,
    .plan = drq_plan,
    .create = drq_create,
    .initialize = drq_initialize,
    .train = drq_train,
    .exploration = drq_exploration,
};
