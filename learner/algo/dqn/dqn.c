#include "learner/algo/dqn/dqn.h"

#include "common/base/memory.h"
#include "common/policy/encoding.h"
#include "learner/algo/dqn/dqn_kernels.h"
#include "learner/parts/fill.h"
#include "learner/parts/q_learning.h"
#include "learner/parts/train_metrics.h"
#include "learner/parts/trainable.h"
#include "learner/replay/priorities.h"

typedef struct {
    AlgoContext context;
    const DqnConfig *config;
    Batch batch;
    ReplayNormalizer normalizer;
    Priorities priorities; // all zeros unless replay.prioritized
    Trainable q;           // with a target network
    ModelPass online_pass, target_pass;
    float *dq;      // [B, A]
    float *metrics; // [B, DQN_METRICS]  weighted, for summing over rows
    float *means;   // [DQN_METRICS]  those sums
    DeviceGraph update, update_and_copy;
} Dqn;

// Double DQN also needs Q(s', .) from the online network. One pass gives both, since next_obs
// follows obs in the batch.
static int online_rows(const DqnConfig *config) {
    return (int)config->batch * (config->double_q ? 2 : 1);
}

// One gradient step on one batch.
static void update(void *self) {
    Dqn *dqn = self;
    const DqnConfig *config = dqn->config;
    const Batch *batch = &dqn->batch;
    Device *device = dqn->context.device;
    int rows = batch->config.size, actions = net_outputs(&dqn->context.policy->net);

    if (config->prioritized)
        priorities_sample(&dqn->priorities, dqn->context.updates);
    else
        batch_sample(batch, dqn->context.updates);
    normalize_batch(&dqn->normalizer);

    // y = reward + discount * Q_target(s', argmax_a Q(s', a)). Plain DQN's argmax is Q_target's.
    Branch target = {0};
    const float *target_q = NULL;
    BRANCH (device, &target) {
        target_q = model_apply(&dqn->target_pass, dqn->q.target, batch->next_obs, rows);
    }
    const float *q =
        model_apply(&dqn->online_pass, dqn->q.weights, batch->obs, online_rows(config));
    device_join(device, &target);
    const float *argmax_q = config->double_q ? q + (int64_t)rows * actions : target_q;

    // The Huber or squared loss of Q(s, a) - y, and its gradient dq
    dqn_td_loss(device, rows,
                (DqnTdLoss){.dq = dqn->dq,
                            .metrics = dqn->metrics,
                            .td_error = dqn->priorities.error,
                            .importance = dqn->priorities.weight,
                            .q = q,
                            .argmax_q = argmax_q,
                            .target_q = target_q,
                            .next_mask = batch->next_mask,
                            .action = batch->action,
                            .reward = batch->reward,
                            .discount = batch->discount,
                            .row_weights = {batch->valid, batch->valid_count},
                            .actions = actions,
                            .huber = config->loss == DQN_HUBER});
    device->sum_rows(device, dqn->means, dqn->metrics, rows, DQN_METRICS);
    // Only the first `rows` rows, which are s: no gradient flows through s'.
    model_backward(&dqn->online_pass, dqn->q.weights,
                   (ModelGradients){.outputs = {dqn->dq}, .rows = rows, .weights = dqn->q.grads});

    if (config->prioritized) priorities_update(&dqn->priorities);
    if (config->tau > 0)
        trainable_step_with_polyak(&dqn->q, (float)config->tau);
    else
        trainable_step(&dqn->q);
    train_metrics_record(dqn->context.metrics);
}

// Every algo.target_every updates, the target network becomes a copy of the online one.
static void update_and_copy(void *self) {
    update(self);
    trainable_copy_to_target(&((Dqn *)self)->q);
}

static void dqn_train(void *self, int64_t round) {
    Dqn *dqn = self;
    const DqnConfig *config = dqn->config;
    const RunShape *shape = dqn->context.shape;
    Device *device = dqn->context.device;
    int64_t rounds_trained = round - replay_first_round(&config->replay, shape);
    if (config->prioritized) priorities_add_round(&dqn->priorities);
    replay_normalizer_add_round(&dqn->normalizer, round);
    if (rounds_trained < 0) return; // the replay is still filling

    int64_t steps = round * round_steps(shape);
    if (config->prioritized)
        set_scalar(device, dqn->priorities.beta, schedule_at(&config->beta, steps));
    trainable_set_lr(&dqn->q, schedule_at(&config->lr, steps));
    int64_t earlier_updates = rounds_trained * config->updates;
    for (int64_t i = 1; i <= config->updates; i++) {
        bool copy_due = config->tau == 0 && (earlier_updates + i) % config->target_every == 0;
        device->repeat(device, copy_due ? &dqn->update_and_copy : &dqn->update);
    }
}

static Exploration dqn_exploration(const void *self, int64_t version) {
    const Dqn *dqn = self;
    const DqnConfig *config = dqn->config;
    const RunShape *shape = dqn->context.shape;
    bool untrained = version <= replay_first_round(&config->replay, shape);
    if (config->random_start && untrained) return (Exploration){.epsilon = 1};
    if (config->exploration == DQN_SOFTMAX)
        return (Exploration){.temperature = (float)config->temperature};
    int64_t last_env = (int64_t)shape->shards * shape->envs - 1;
    return (Exploration){.epsilon = schedule_at(&config->epsilon, version * round_steps(shape)),
                         .epsilon_spread =
                             (float)(config->epsilon_spread / (double)MAX(last_env, 1))};
}

static bool plan_network(PolicySpec *policy, const DqnConfig *config, Error *err) {
    NetSpec *net = &policy->net;
    if (!encoder_for_spaces(&policy->encoder, &policy->spaces, config->net.encoder, err) ||
        !net_spec_from_config(net, &config->net, encoder_features(&policy->encoder),
                              spaces_choice_count(&policy->spaces), 1, err))
        return false;
    if (config->dueling) net->layers[net->layer_count - 1].kind = LAYER_DUELING;
    return net_spec_check(net, err);
}

static bool dqn_plan(Plan *plan, const void *settings, const RunShape *shape, const Spaces *spaces,
                     Error *err) {
    (void)shape;
    const DqnConfig *config = settings;
    if (!q_learning_check_actions("dqn", &spaces->actions, err)) return false;
    *plan = (Plan){.policy = {.spaces = *spaces, .head = HEAD_EPSILON_GREEDY},
                   .replay_steps = replay_capacity(&config->replay, spaces),
                   .warm_up_steps = config->replay.start,
                   .lookahead = (int)config->n_step};
    plan->policy.normalized = config->normalize.observations;
    if (config->prioritized) plan->update_setting = "replay.capacity, algo.batch or net.hidden";
    if (!schedule_check(&config->lr, "algo.lr", err) ||
        !schedule_check(&config->epsilon, "algo.epsilon", err) ||
        !schedule_check(&config->beta, "replay.beta", err) ||
        !plan_network(&plan->policy, config, err))
        return false;
    // The target's forward pass, and the backward pass, which costs about two.
    int64_t rows = online_rows(config) + 3 * config->batch;
    Model model = {0};
    policy_build(&model, &plan->policy, (ModelInit){0});
    plan->multiply_adds = (double)rows * (double)model.multiply_adds;
    return true;
}

static AlgoInstance dqn_create(const AlgoContext *context) {
    const DqnConfig *config = context->config;
    const NetSpec *net = &context->policy->net;
    Arena *arena = context->arena;
    int rows = (int)config->batch;
    Dqn *dqn = NEW(Dqn);
    dqn->context = *context;
    dqn->config = config;
    dqn->update = (DeviceGraph){.body = update, .context = dqn};
    dqn->update_and_copy = (DeviceGraph){.body = update_and_copy, .context = dqn};

    batch_init(&dqn->batch, context->replay, arena,
               (BatchConfig){.size = rows,
                             .n_step = (int)config->n_step,
                             .gamma = (float)config->gamma,
                             .reward_scale = (float)config->reward_scale,
                             .seed = context->shape->seed});
    if (config->prioritized)
        priorities_init(&dqn->priorities, &dqn->batch, (float)config->alpha, arena, context->state);

    Model model = {0};
    policy_build(&model, context->policy, (ModelInit){.scheme = INIT_UNIFORM});
    AdamConfig adam = adam_defaults(config->clip_norm);
    adam.amsgrad = config->amsgrad;
    trainable_init(&dqn->q, context, "q", &model, (TrainableConfig){.adam = adam});
    trainable_add_target(&dqn->q, context);
    replay_normalizer_init(&dqn->normalizer, context, &dqn->batch, config->normalize,
                           dqn->q.weights);
    model_pass_init(&dqn->online_pass, context->device, arena, &model, online_rows(config),
                    PASS_WITH_GRADIENTS);
    model_pass_init(&dqn->target_pass, context->device, arena, &model, rows, PASS_FORWARD_ONLY);
    dqn->dq = arena_take(arena, rows, net_outputs(net) * sizeof(float));
    dqn->metrics = arena_take(arena, rows, DQN_METRICS * sizeof(float));
    dqn->means = ARENA_ARRAY(arena, float, DQN_METRICS);
    return (AlgoInstance){dqn, dqn->q.weights, &dqn->normalizer.stats};
}

static void dqn_initialize(void *self) {
    Dqn *dqn = self;
    TrainMetrics *metrics = dqn->context.metrics;
    trainable_initialize(&dqn->q, dqn->context.shape->seed);
    train_metrics_add(metrics, "q", &dqn->means[DQN_Q]);
    train_metrics_add(metrics, "target", &dqn->means[DQN_TARGET]);
    train_metrics_add(metrics, "loss", &dqn->means[DQN_LOSS]);
    trainable_add_metrics(&dqn->q, metrics);
}

static void dqn_warm_start(void *self) { trainable_copy_to_target(&((Dqn *)self)->q); }

static const Default defaults[] = {COMMON_DEFAULTS, {0}};

const Algorithm algorithm_dqn = {
    .name = "dqn",
    .summary = "deep Q-learning from a replay, for discrete actions",
    .config_size = sizeof(DqnConfig),
    .sections = dqn_sections,
    .defaults = defaults,
    .plan = dqn_plan,
    .create = dqn_create,
    .initialize = dqn_initialize,
    .warm_start = dqn_warm_start,
    .train = dqn_train,
    .exploration = dqn_exploration,
};
