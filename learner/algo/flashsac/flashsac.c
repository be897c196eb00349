// FlashSAC (Kim et al., 2026): SAC whose networks stay well behaved as they grow. They are residual
// with batch norms, their weights keep a fixed length, and each critic learns a distribution.
//
// A batch norm must treat s and s' alike, or the critics would learn from targets that were
// normalized in another way (Bhatt et al., 2024). So the network that a step trains takes both as
// one JOINED batch, with that batch's statistics, and its loss counts only s. The other network
// uses its running statistics.
#include "common/base/fmath.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/policy/encoding.h"
#include "common/policy/noise_hold.h"
#include "learner/algo/flashsac/categorical_critics.h"
#include "learner/algo/flashsac/flashsac_kernels.h"
#include "learner/algo/flashsac/folding.h"
#include "learner/algo/flashsac/projection.h"
#include "learner/parts/fill.h"
#include "learner/parts/off_policy.h"
#include "learner/parts/squashed_actor.h"
#include "learner/parts/train_metrics.h"

enum { ACTOR_NETWORK, CRITICS_NETWORK }; // each draws its initial weights from other random numbers

typedef struct {
    OffPolicyConfig common;
    double temperature, target_entropy;
    int64_t atoms, noise_hold;
    int64_t blocks, width, critic_width;
} FlashsacConfig;

typedef struct {
    AlgoContext context;
    const FlashsacConfig *config;
    Batch batch;
    ReplayNormalizer normalizer;        // of rewards
    float *joined_valid, *joined_count; // [2, B], and its sum
    Trainable actor;
    SquashedActor pi, next_pi; // the same actor, at s and at s'
    CategoricalCritics critics;
    Projection actor_projection, critics_projection;
    Trainable log_alpha; // the temperature's logarithm: one weight
    float *policy;       // what actors get: the actor, with its batch norms folded
    Tensors policy_tensors;
    float *d_log_prob; // [B]
    float *metrics;    // [B, FLASHSAC_METRICS]  weighted, for summing over rows
    float *means;      // [FLASHSAC_METRICS]  those sums
    DeviceGraph critic_update, full_update;
} Flashsac;

// Rewards are divided by max(std of the returns, the largest return / RETURN_LIMIT), so that
// returns lie among the atoms.
static BatchStatistics sample_joined_batch(const Flashsac *self) {
    const Batch *batch = &self->batch;
    batch_sample(batch, self->context.updates);
    normalize_batch(&self->normalizer);
    join_valid(self->context.device, batch->config.size,
               (JoinValid){self->joined_valid,
                           self->joined_count,
                           {batch->valid, batch->valid_count},
                           batch->config.size});
    return (BatchStatistics){.valid = self->joined_valid, .valid_count = self->joined_count};
}

// Minimize alpha * log pi(a|s) - min_i Q_i(s, a),  a ~ pi(.|s)
static void update_actor(Flashsac *self, BatchStatistics joined) {
    Device *device = self->context.device;
    const Batch *batch = &self->batch;
    joined.weights = self->actor.weights;
    squashed_actor_forward_with(&self->pi, batch->obs, joined); // next_obs follows obs
    const float *d_action = categorical_critics_action_gradient(&self->critics, self->pi.action);
    flashsac_actor_loss(device, batch->config.size,
                        (FlashsacActorLoss){.d_log_prob = self->d_log_prob,
                                            .metrics = self->metrics,
                                            .q_loss = self->critics.actor_loss,
                                            .log_prob = self->pi.log_prob,
                                            .log_alpha = self->log_alpha.weights,
                                            .row_weights = {batch->valid, batch->valid_count}});
    device->sum_rows(device, self->means, self->metrics, batch->config.size, FLASHSAC_METRICS);
    squashed_actor_backward(&self->pi, d_action, self->d_log_prob);
    trainable_step(&self->actor);
    project_weights(&self->actor_projection);
}

// Minimize alpha * (entropy - target entropy), over the actions that update_actor sampled.
static void update_temperature(const Flashsac *self) {
    float target_entropy = (float)(self->config->target_entropy * self->pi.actions);
    flashsac_temperature_gradient(
        self->context.device, 1,
        (FlashsacTemperatureGradient){self->log_alpha.grads, self->means, target_entropy});
    trainable_step(&self->log_alpha);
}

// Minimize the cross-entropy from Z_i(s, a) to
//
//     reward + discount * (Z_target(s', a') - alpha * log pi(a'|s')),  a' ~ pi(.|s')
static void update_critics(Flashsac *self, BatchStatistics joined) {
    squashed_actor_forward(&self->next_pi, self->batch.next_obs);
    NextActions next = {self->next_pi.action, self->next_pi.log_prob, self->log_alpha.weights};
    categorical_critics_backward(&self->critics, next, joined);
    trainable_step(&self->critics.net);
    project_weights(&self->critics_projection);
    categorical_critics_follow(&self->critics, (float)self->config->common.critics.tau);
}

static void full_update(void *context) {
    Flashsac *self = context;
    BatchStatistics joined = sample_joined_batch(self);
    update_actor(self, joined);
    update_temperature(self);
    update_critics(self, joined);
    train_metrics_record(self->context.metrics);
}

// With algo.actor_every above 1, the updates in between.
static void critic_update(void *context) {
    Flashsac *self = context;
    update_critics(self, sample_joined_batch(self));
    train_metrics_record(self->context.metrics);
}

static void flashsac_train(void *context, int64_t round) {
    Flashsac *self = context;
    replay_normalizer_add_round(&self->normalizer, round);
    if (round < replay_first_round(&self->config->common.replay, self->context.shape)) return;

    LearningRates lr = off_policy_lr(&self->context, round);
    trainable_set_lr(&self->actor, lr.actor);
    trainable_set_lr(&self->log_alpha, lr.actor);
    trainable_set_lr(&self->critics.net, lr.critics);
    off_policy_run_updates(&self->context, round, &self->full_update, &self->critic_update);
    fold_batch_norms(self->policy, &self->policy_tensors, &self->actor);
}

static Exploration flashsac_exploration(const void *context, int64_t version) {
    const Flashsac *self = context;
    return off_policy_exploration(&self->config->common, self->context.shape, version);
}

// A linear layer, residual blocks, an RMS norm and a linear head.
static NetSpec residual_net(int inputs, int64_t blocks, int64_t width, int64_t outputs,
                            int64_t ensemble_size) {
    NetSpec net = {.inputs = inputs, .ensemble_size = (int)ensemble_size};
    net.layers[net.layer_count++] = (LayerSpec){LAYER_DENSE, (int)width, ACTIVATION_NONE};
    for (int i = 0; i < blocks; i++)
        net.layers[net.layer_count++] = (LayerSpec){LAYER_RESIDUAL, (int)width, ACTIVATION_RELU};
    net.layers[net.layer_count++] = (LayerSpec){LAYER_RMS, (int)width, ACTIVATION_NONE};
    net.layers[net.layer_count++] = (LayerSpec){LAYER_DENSE, (int)outputs, ACTIVATION_NONE};
    return net;
}

static NetSpec critics_net(const FlashsacConfig *config, const Spaces *spaces) {
    return residual_net(spaces_observation_size(spaces) + spaces->actions.count, config->blocks,
                        config->critic_width, config->atoms, config->common.critics.count);
}

static bool refuse_images(const Spaces *spaces, Error *err) {
    for (const Field *field = spaces->fields; field < spaces->fields + spaces->field_count; field++)
        if (field->type == FIELD_U8 && field_pixels(field) > 1)
            return bad_input(err,
                             "flashsac has no convolutions, and the field '%s' is an image; use "
                             "algo.name=drq, or start from the preset sac",
                             field->name);
    return true;
}

static bool flashsac_plan(Plan *plan, const void *settings, const RunShape *shape,
                          const Spaces *spaces, Error *err) {
    (void)shape;
    const FlashsacConfig *config = settings;
    OffPolicyConfig common = config->common;
    text_copy(common.net.encoder, sizeof common.net.encoder, "none");
    if (!off_policy_plan_encoder(plan, &common, spaces, "flashsac", HEAD_SMOOTH_SQUASHED, err) ||
        !refuse_images(spaces, err))
        return false;
    NetSpec critics = critics_net(config, spaces), *actor = &plan->policy.net;
    *actor = residual_net(spaces_observation_size(spaces), config->blocks, config->width,
                          2 * (int64_t)spaces->actions.count, 1);
    if (!net_spec_check(actor, err)) return failure_in(err, "net.width and net.blocks");
    if (!net_spec_check(&critics, err))
        return failure_in(err, "net.critic_width, net.blocks and algo.critics");
    plan->policy.noise_hold = (int)config->noise_hold;
    plan->update_setting = "algo.batch, algo.critics, net.blocks, net.width or net.critic_width";

    // A joined batch is two passes, and a backward pass costs two forward ones.
    double pi = (double)net_model(actor, (ModelInit){0}).multiply_adds;
    double q = (double)net_model(&critics, (ModelInit){0}).multiply_adds;
    plan->multiply_adds =
        (double)common.batch * (pi + 8 * q + (6 * pi + 2 * q) / (double)common.actor_every);
    return true;
}

static AlgoInstance flashsac_create(const AlgoContext *context) {
    const FlashsacConfig *config = context->config;
    Arena *arena = context->arena;
    int rows = (int)config->common.batch;
    Flashsac *self = NEW(Flashsac);
    self->context = *context;
    self->config = config;
    self->critic_update = (DeviceGraph){.body = critic_update, .context = self};
    self->full_update = (DeviceGraph){.body = full_update, .context = self};

    batch_init(&self->batch, context->replay, arena,
               off_policy_batch(&config->common, context->shape));
    replay_normalizer_init(&self->normalizer, context, &self->batch,
                           (NormalizeConfig){.rewards = true, .return_limit = RETURN_LIMIT}, NULL);
    self->joined_valid = arena_take(arena, rows, 2 * sizeof(float));
    self->joined_count = ARENA_ARRAY(arena, float, 1);

    TrainableConfig adam = {.adam = adam_without_norm()};
    Model actor = net_model_with_batch_norms(
        &context->policy->net, (ModelInit){.scheme = INIT_ORTHOGONAL, .network = ACTOR_NETWORK});
    trainable_init(&self->actor, context, "actor", &actor, adam);
    squashed_actor_init_joined(&self->pi, context, &self->actor, rows, RNG_POLICY_NOISE);
    squashed_actor_init(&self->next_pi, context, &self->actor, rows, PASS_FORWARD_ONLY,
                        RNG_TARGET_NOISE);
    NetSpec critics = critics_net(config, &context->policy->spaces);
    categorical_critics_init(&self->critics, context, &self->batch, &critics,
                             (ModelInit){.scheme = INIT_ORTHOGONAL, .network = CRITICS_NETWORK});
    projection_init(&self->actor_projection, arena, &self->actor);
    projection_init(&self->critics_projection, arena, &self->critics.net);
    trainable_init(&self->log_alpha, context, "log_temperature", &(Model){.tensors.floats = 1},
                   adam);

    self->policy_tensors = policy_tensors(context->policy);
    self->policy = ARENA_ARRAY(arena, float, self->policy_tensors.floats);
    state_add_tensors(context->state, "policy.weights", self->policy, &self->policy_tensors);
    self->d_log_prob = ARENA_ARRAY(arena, float, rows);
    self->metrics = arena_take(arena, rows, FLASHSAC_METRICS * sizeof(float));
    // The updates that skip the actor report its latest metrics again, so those are state.
    self->means = ARENA_ARRAY(arena, float, FLASHSAC_METRICS);
    state_add_computed(context->state, "actor.figures", self->means,
                       FLASHSAC_METRICS * sizeof(float));
    return (AlgoInstance){self, self->policy, &self->normalizer.stats};
}

static void flashsac_initialize(void *context) {
    Flashsac *self = context;
    TrainMetrics *metrics = self->context.metrics;
    train_metrics_add(metrics, "actor_loss", &self->means[FLASHSAC_ACTOR_LOSS]);
    train_metrics_add(metrics, "entropy", &self->means[FLASHSAC_ENTROPY]);
    train_metrics_add(metrics, "temperature", &self->means[FLASHSAC_TEMPERATURE]);
    trainable_initialize(&self->actor, self->context.shape->seed);
    categorical_critics_initialize(&self->critics, metrics);
    trainable_add_metrics(&self->actor, metrics);
    if (self->config->common.critic_lr > 0)
        train_metrics_add(metrics, "critic_lr", &self->critics.net.optimizer.adam.scalars->rate);

    project_weights(&self->actor_projection);
    project_weights(&self->critics_projection);
    trainable_copy_to_target(&self->critics.net);
    fold_batch_norms(self->policy, &self->policy_tensors, &self->actor);
    set_scalar(self->context.device, self->log_alpha.weights,
               fmath_log((float)self->config->temperature));
}

#define KEY(...) SETTING_NAMED(FlashsacConfig, __VA_ARGS__)

static const Setting flashsac_settings[] = {
    OFF_POLICY_ACTOR_EVERY("2"),
    KEY(INT, "critics", common.critics.count, "2", "Q functions, trained as one model", .min = 1,
        .max = NET_MAX_ENSEMBLE),
    KEY(REAL, "tau", common.critics.tau, "0.01", "how far the target networks follow at a time",
        .min = 1e-9, .max = 1),
    SETTING(INT, FlashsacConfig, atoms, "101",
            "the returns, from -5 to 5 after scaling, to which a critic gives probabilities",
            .min = 2, .max = 4096),
    SETTING(REAL, FlashsacConfig, temperature, "0.01",
            "the reward for a unit of entropy, at the start", .min = 1e-9, .max = 1e9),
    // That of a Gaussian whose std is 0.15.
    SETTING(REAL, FlashsacConfig, target_entropy, "-0.478",
            "what the temperature aims at, for each number of an action whose bounds are -1 and 1",
            .min = -8, .max = 0.68),
    SETTING(INT, FlashsacConfig, noise_hold, "16",
            "the most steps for which acting keeps one draw of its noise", .min = 1,
            .max = MAX_NOISE_HOLD),
    {0},
};

static const Setting residual_net_settings[] = {
    SETTING(INT, FlashsacConfig, blocks, "2", "residual blocks in the actor and in each critic",
            .min = 1, .max = 8),
    SETTING(INT, FlashsacConfig, width, "128", "of the actor; a block is four times as wide inside",
            .min = 2, .max = 4096),
    SETTING(INT, FlashsacConfig, critic_width, "256", "of each critic", .min = 2, .max = 4096),
    {0},
};

static const Section flashsac_sections[] = {
    {"algo", off_policy_settings, 0},
    {"algo", flashsac_settings, 0},
    {"replay", replay_settings, offsetof(OffPolicyConfig, replay)},
    {"net", residual_net_settings, 0},
    {0},
};

// The paper's.
static const Default defaults[] = {
    {"algo.batch", "512"}, {"algo.lr_schedule", "cosine"}, {"algo.lr_end", "0.00015"}, {0}};

const Algorithm algorithm_flashsac = {
    .name = "flashsac",
    .summary = "SAC with batch norms, residual blocks and categorical critics",
    .config_size = sizeof(FlashsacConfig),
    .sections = flashsac_sections,
    .defaults = defaults,
    .plan = flashsac_plan,
    .create = flashsac_create,
    .initialize = flashsac_initialize,
    .no_warm_start = "flashsac cannot begin from a policy, which lacks the batch norms that it "
                     "trains; to go on with a run, resume it with a larger run.steps",
    .train = flashsac_train,
    .exploration = flashsac_exploration,
};
