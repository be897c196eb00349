// Parallelised Q-network (Gallici et al., 2025): Q-learning on the latest round, with no replay and
// no target network. Layer norm before each activation keeps it stable.
//
// The authors' code keeps the Q-values that acting computed. Here actors are up to run.lag versions
// behind, so the learner computes them afresh.
#include "common/base/memory.h"
#include "common/policy/encoding.h"
#include "learner/algo/pqn/pqn_kernels.h"
#include "learner/parts/on_policy.h"
#include "learner/parts/q_learning.h"
#include "learner/parts/train_metrics.h"

typedef struct {
    Schedule lr, epsilon;
    double gamma, lambda, clip_norm;
    int64_t batch, epochs;
    RunningStatsConfig normalize;
    NetConfig net;
} PqnConfig;

typedef struct {
    AlgoContext context;
    Rollout rollout; // the latest round
    Minibatch batch;
    RunningStats stats;
    Trainable q;
    ModelPass pass;
    int actions;
    float *max_q;   // [points]  max_a Q(s, a)
    float *target;  // [points]  the Q(lambda) return
    float *dq;      // [B, A]
    float *metrics; // [B, PQN_METRICS]  weighted, for summing over rows
    float *means;   // [PQN_METRICS]  those sums
    DeviceGraph update, evaluate[ROLLOUT_LENGTHS];
} Pqn;

// Q(s, .) of the observations in the minibatch.
static const float *q_values(Pqn *pqn, ModelInput input, int rows) {
    normalize_observations(&pqn->stats, pqn->q.weights, pqn->batch.obs, rows);
    return model_forward(&pqn->pass, pqn->q.weights, input).values[0];
}

// One gradient step on one minibatch.
static void update(void *self) {
    Pqn *pqn = self;
    Device *device = pqn->context.device;
    const Minibatch *batch = &pqn->batch;
    int rows = batch->epoch.rows;

    minibatch_sample(batch, pqn->context.updates);
    const float *q = q_values(pqn, minibatch_input(batch), rows);

    // 0.5 * (Q(s, a) - G)^2, and its gradient dq
    pqn_loss(device, rows,
             (PqnLoss){.dq = pqn->dq,
                       .metrics = pqn->metrics,
                       .q = q,
                       .target = pqn->target,
                       .point = batch->point,
                       .action = batch->action,
                       .weight = batch->weight,
                       .actions = pqn->actions});
    device->sum_rows(device, pqn->means, pqn->metrics, rows, PQN_METRICS);

    // Backward through the network, then clip the gradient and step RAdam
    model_backward(&pqn->pass, pqn->q.weights,
                   (ModelGradients){.outputs = {pqn->dq},
                                    .rows = batch->epoch.sequences,
                                    .weights = pqn->q.grads});
    trainable_step(&pqn->q);
    train_metrics_record(pqn->context.metrics);
}

// max_a Q(s, a) of every observation of the round.
static void evaluate(void *self) {
    Pqn *pqn = self;
    const Minibatch *batch = &pqn->batch;
    for (int i = 0; i < minibatch_chunk_count(batch); i++) {
        RolloutChunk chunk = minibatch_gather_chunk(batch, i);
        minibatch_gather_actions(batch, &chunk); // for their masks
        const float *q = q_values(pqn, chunk.input, chunk.rows);
        pqn_max_q(
            pqn->context.device, chunk.rows,
            (PqnMaxQ){pqn->max_q, chunk.points, q, batch->forbidden, chunk.rows, pqn->actions});
    }
}

// One iteration of PQN. The returns G stay fixed through its epochs.
static void pqn_train(void *self, int64_t round) {
    Pqn *pqn = self;
    const PqnConfig *config = pqn->context.config;
    Device *device = pqn->context.device;
    trainable_set_lr(&pqn->q, schedule_at(&config->lr, round * round_steps(pqn->context.shape)));

    rollout_load(&pqn->rollout);
    running_stats_add_observations(&pqn->stats, pqn->q.weights, pqn->batch.obs,
                                   pqn->batch.max_rows);
    running_stats_add_returns(&pqn->stats, (float)config->gamma, round);
    normalize_rollout_rewards(&pqn->stats);

    device->repeat(device, &pqn->evaluate[rollout_length_index(&pqn->rollout)]);
    q_lambda(device, pqn->rollout.points.streams,
             (QLambda){.target = pqn->target,
                       .max_q = pqn->max_q,
                       .points = pqn->rollout.points,
                       .gamma = (float)config->gamma,
                       .lambda = (float)config->lambda});

    for (int64_t epoch = 0; epoch < config->epochs; epoch++)
        for (int i = 0; i < pqn->batch.epoch.count; i++) device->repeat(device, &pqn->update);
}

static Exploration pqn_exploration(const void *self, int64_t version) {
    const AlgoContext *context = &((const Pqn *)self)->context;
    const PqnConfig *config = context->config;
    int64_t steps = version * round_steps(context->shape);
    return (Exploration){.epsilon = schedule_at(&config->epsilon, steps)};
}

static bool plan_network(PolicySpec *policy, const NetConfig *config, Error *err) {
    if (!encoder_for_spaces(&policy->encoder, &policy->spaces, config->encoder, err)) return false;
    if (config->layer_norm && !encoder_normalize(&policy->encoder, err))
        return failure_in(err, "net.encoder, with net.layer_norm");
    return policy_plan_layers(policy, config, spaces_choice_count(&policy->spaces), err);
}

static bool pqn_plan(Plan *plan, const void *settings, const RunShape *shape, const Spaces *spaces,
                     Error *err) {
    const PqnConfig *config = settings;
    if (!q_learning_check_actions("pqn", &spaces->actions, err) ||
        !schedule_check(&config->lr, "algo.lr", err) ||
        !schedule_check(&config->epsilon, "algo.epsilon", err) ||
        !on_policy_plan_rollout(plan, shape, spaces, err) ||
        !plan_network(&plan->policy, &config->net, err))
        return false;
    plan->policy.head = HEAD_EPSILON_GREEDY;
    plan->policy.normalized = config->normalize.observations;
    Model model = {0};
    policy_build(&model, &plan->policy, (ModelInit){0});
    // The backward pass costs about two forward ones.
    int rows = epoch_shape(spaces, shape, (int)config->batch, model.state_width > 0).rows;
    plan->multiply_adds = 3.0 * rows * (double)model.multiply_adds;
    return true;
}

static AlgoInstance pqn_create(const AlgoContext *context) {
    const PqnConfig *config = context->config;
    Arena *arena = context->arena;
    Pqn *pqn = NEW(Pqn);
    pqn->context = *context;
    pqn->actions = net_outputs(&context->policy->net);
    pqn->update = (DeviceGraph){.body = update, .context = pqn};
    for (int i = 0; i < ROLLOUT_LENGTHS; i++)
        pqn->evaluate[i] = (DeviceGraph){.body = evaluate, .context = pqn};
    rollout_init(&pqn->rollout, context->replay, context->shape, arena);
    minibatch_init(&pqn->batch, &pqn->rollout, context->shape, (int)config->batch, arena);
    running_stats_init(&pqn->stats, context, &pqn->rollout, config->normalize);

    Model model = {0};
    policy_build(&model, context->policy, (ModelInit){.scheme = INIT_UNIFORM});
    trainable_init(&pqn->q, context, "q", &model,
                   (TrainableConfig){OPTIMIZER_RADAM, adam_defaults(config->clip_norm)});
    model_pass_init(&pqn->pass, context->device, arena, &model, pqn->batch.max_rows,
                    PASS_WITH_GRADIENTS);
    int64_t points = rollout_capacity(&pqn->rollout), rows = pqn->batch.epoch.rows;
    pqn->max_q = ARENA_ARRAY(arena, float, points);
    pqn->target = ARENA_ARRAY(arena, float, points);
    pqn->dq = arena_take(arena, rows, pqn->actions * sizeof(float));
    pqn->metrics = arena_take(arena, rows, PQN_METRICS * sizeof(float));
    pqn->means = ARENA_ARRAY(arena, float, PQN_METRICS);
    return (AlgoInstance){pqn, pqn->q.weights, &pqn->stats};
}

static void pqn_initialize(void *self) {
    Pqn *pqn = self;
    TrainMetrics *metrics = pqn->context.metrics;
    trainable_initialize(&pqn->q, pqn->context.shape->seed);
    train_metrics_add(metrics, "q", &pqn->means[PQN_Q]);
    train_metrics_add(metrics, "target", &pqn->means[PQN_TARGET]);
    train_metrics_add(metrics, "loss", &pqn->means[PQN_LOSS]);
    trainable_add_metrics(&pqn->q, metrics);
}

static const Setting pqn_settings[] = {
    LEARNING_RATE_SETTINGS(PqnConfig, "0.0005", "0"),
    SETTING(REAL, PqnConfig, gamma, "0.99", "the discount for each step", .min = 0, .max = 1),
    SETTING(REAL, PqnConfig, lambda, "0.65", "how far a return looks ahead; 0 for one step",
            .min = 0, .max = 1),
    SETTING(INT, PqnConfig, batch, "128", "transitions in an update", .min = 1, .max = 1 << 20),
    SETTING(INT, PqnConfig, epochs, "2", "passes over each round", .min = 1, .max = 1000),
    SETTING(REAL, PqnConfig, clip_norm, "10", "the largest norm of a gradient; 0 for no limit",
            .min = 0, .max = 1e9),
    EPSILON_SETTINGS(PqnConfig),
    {0},
};

static const Section pqn_sections[] = {
    {"algo", pqn_settings, 0},
    {"algo", rollout_normalize_settings, offsetof(PqnConfig, normalize)},
    {"net", net_settings, offsetof(PqnConfig, net)},
    {"net", cell_settings, offsetof(PqnConfig, net)},
    {0},
};

// A return looks no further ahead than the rollout.
static const Default defaults[] = {COMMON_DEFAULTS,
                                   {"net.layer_norm", "true"},
                                   {"run.rollout", "32"},
                                   {"algo.lr_schedule", "linear"},
                                   {0}};

const Algorithm algorithm_pqn = {
    .name = "pqn",
    .summary = "Q-learning with layer norm and no replay, for discrete actions",
    .config_size = sizeof(PqnConfig),
    .sections = pqn_sections,
    .defaults = defaults,
    .plan = pqn_plan,
    .create = pqn_create,
    .initialize = pqn_initialize,
    .train = pqn_train,
    .exploration = pqn_exploration,
};
