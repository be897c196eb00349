#include "learner/algo/dqn.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/policy/encoding.h"
#include "learner/algo/dqn_kernels.h"
#include "learner/algo/gauges.h"
#include "learner/algo/optimizer.h"
#include "learner/replay/priorities.h"

// One use of the Q-network, whose weights are the encoder's and then the Net's.
typedef struct {
    EncoderPass encoder;
    Pass net;
    int64_t net_offset;
} QPass;

static void q_pass_init(QPass *pass, const Workbench *bench, int rows, PassKind kind) {
    const PolicySpec *policy = bench->policy;
    encoder_pass_init(&pass->encoder, bench->device, bench->arena, &policy->encoder, rows, kind);
    pass_init(&pass->net, bench->device, bench->arena, &policy->net, rows, kind);
    pass->net_offset = policy_layout(policy).net;
}

static const float *q_values(QPass *pass, const float *weights, const float *obs, int rows) {
    const float *features = encoder_forward(&pass->encoder, weights, obs, rows);
    return net_forward(&pass->net, weights + pass->net_offset, features, rows);
}

typedef struct {
    Workbench bench;
    const DqnConfig *config;
    Batch batch;
    Priorities priorities; // all zeros unless replay.prioritized
    Optimizer online;
    float *target_weights;
    QPass online_pass, target_pass;
    float *d_features; // [B, features], or NULL if the encoder has no weights
    float *dq;         // [B, A]
    float *figures;    // [B, DQN_FIGURES]
    float *means;      // [DQN_FIGURES]
    Routine update, update_and_copy;
} Dqn;

// Double Q-learning also needs the online network's values at next_obs. They come from the same
// pass, since the batch holds next_obs right behind obs.
static int online_rows(const DqnConfig *config) {
    return (int)config->batch * (config->double_q ? 2 : 1);
}

// The loss is the mean of penalty(Q(obs, action) - (reward + discount * Q_target(next_obs, a'))).
static void find_gradient(Dqn *dqn) {
    const Batch *batch = &dqn->batch;
    const float *weights = dqn->online.weights;
    Device *device = dqn->bench.device;
    int rows = batch->config.size, actions = net_outputs(&dqn->bench.policy->net);

    const float *next_q = q_values(&dqn->target_pass, dqn->target_weights, batch->next_obs, rows);
    const float *q = q_values(&dqn->online_pass, weights, batch->obs, online_rows(dqn->config));
    const float *next_choice = dqn->config->double_q ? q + (int64_t)rows * actions : next_q;
    dqn_td_loss(device, rows,
                (DqnTdLoss){.dq = dqn->dq,
                            .figures = dqn->figures,
                            .error = dqn->priorities.error,
                            .weight = dqn->priorities.weight,
                            .q = q,
                            .next_choice = next_choice,
                            .next_value = next_q,
                            .next_mask = batch->next_mask,
                            .action = batch->action,
                            .reward = batch->reward,
                            .discount = batch->discount,
                            .valid = batch->valid,
                            .valid_count = batch->valid_count,
                            .actions = actions,
                            .huber = dqn->config->loss == DQN_HUBER});
    device->sum_rows(device, dqn->means, dqn->figures, rows, DQN_FIGURES);

    QPass *pass = &dqn->online_pass;
    float *gradients = dqn->online.gradients;
    net_backward(&pass->net, (NetGradients){gradients + pass->net_offset, dqn->d_features},
                 weights + pass->net_offset, dqn->dq, rows);
    encoder_backward(&pass->encoder, gradients, weights, dqn->d_features, NULL, rows);
}

static void update(void *self) {
    Dqn *dqn = self;
    const int64_t *number = gauges_updates(dqn->bench.gauges);
    if (dqn->config->prioritized)
        priorities_sample(&dqn->priorities, number);
    else
        batch_sample(&dqn->batch, number);
    find_gradient(dqn);
    if (dqn->config->prioritized) priorities_learn(&dqn->priorities);
    if (dqn->config->tau > 0)
        optimizer_step_and_track(&dqn->online, dqn->target_weights, (float)dqn->config->tau);
    else
        optimizer_step(&dqn->online);
    gauges_record(dqn->bench.gauges);
}

static void copy_to_target(const Dqn *dqn) {
    Device *device = dqn->bench.device;
    device->copy(device, dqn->target_weights, dqn->online.weights, dqn->online.bytes);
}

static void update_and_copy(void *self) {
    update(self);
    copy_to_target(self);
}

static void dqn_train(void *self, int64_t round) {
    Dqn *dqn = self;
    const DqnConfig *config = dqn->config;
    const RunShape *shape = dqn->bench.shape;
    Device *device = dqn->bench.device;
    int64_t rounds_trained = round - replay_first_round(&config->replay, shape);
    if (config->prioritized) priorities_admit(&dqn->priorities);
    if (rounds_trained < 0) return;

    int64_t steps = round * round_steps(shape);
    if (config->prioritized)
        set_scalar(device, dqn->priorities.beta, schedule_at(&config->beta, steps));
    optimizer_set_rate(&dqn->online, schedule_at(&config->lr, steps));
    int64_t earlier_updates = rounds_trained * config->updates;
    for (int64_t i = 1; i <= config->updates; i++) {
        bool copy_due = config->tau == 0 && (earlier_updates + i) % config->target_every == 0;
        device->repeat(device, copy_due ? &dqn->update_and_copy : &dqn->update);
    }
}

static const float *dqn_policy_weights(const void *self) {
    return ((const Dqn *)self)->online.weights;
}

static Exploration dqn_exploration(const void *self, int64_t version) {
    const Dqn *dqn = self;
    const DqnConfig *config = dqn->config;
    const RunShape *shape = dqn->bench.shape;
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
    if (spaces->actions.continuous)
        return bad_input(err, "dqn needs discrete actions, and this environment's are continuous; "
                              "start from the preset sac or ppo");
    if (spaces->actions.count != 1)
        return bad_input(err,
                         "dqn makes one choice at each step, and this environment needs %d; "
                         "start from the preset ppo",
                         spaces->actions.count);
    *plan = (Plan){.policy = {.spaces = *spaces, .head = HEAD_EPSILON_GREEDY},
                   .replay_steps = replay_capacity(&config->replay, spaces),
                   .lookahead = (int)config->n_step};
    if (config->prioritized) plan->update_setting = "replay.capacity, algo.batch or net.hidden";
    if (!schedule_check(&config->lr, "algo.lr", err) ||
        !schedule_check(&config->epsilon, "algo.epsilon", err) ||
        !schedule_check(&config->beta, "replay.beta", err) ||
        !plan_network(&plan->policy, config, err))
        return false;
    // The target's forward pass, and the backward pass, which costs about two.
    int64_t rows = online_rows(config) + 3 * config->batch;
    plan->multiply_adds = (double)rows * (double)(encoder_multiply_adds(&plan->policy.encoder) +
                                                  net_multiply_adds(&plan->policy.net));
    return true;
}

static void *dqn_create(const Workbench *bench) {
    const DqnConfig *config = bench->config;
    const NetSpec *net = &bench->policy->net;
    Arena *arena = bench->arena;
    int rows = (int)config->batch;
    Dqn *dqn = NEW(Dqn);
    *dqn = (Dqn){.bench = *bench,
                 .config = config,
                 .update = {.body = update, .context = dqn},
                 .update_and_copy = {.body = update_and_copy, .context = dqn}};

    batch_init(&dqn->batch, bench->replay, arena,
               (BatchConfig){.size = rows,
                             .n_step = (int)config->n_step,
                             .gamma = (float)config->gamma,
                             .reward_scale = (float)config->reward_scale,
                             .seed = bench->shape->seed});
    if (config->prioritized)
        priorities_init(&dqn->priorities, &dqn->batch, (float)config->alpha, arena, bench->state);
    int64_t weight_count = policy_weight_count(bench->policy);
    AdamConfig adam = adam_defaults(config->clip_norm);
    adam.amsgrad = config->amsgrad;
    optimizer_init(&dqn->online, bench, "q", weight_count, adam);
    dqn->target_weights = ARENA_ARRAY(arena, float, weight_count);
    state_add_computed(bench->state, "q.target", dqn->target_weights, dqn->online.bytes);
    q_pass_init(&dqn->online_pass, bench, online_rows(config), PASS_WITH_GRADIENTS);
    q_pass_init(&dqn->target_pass, bench, rows, PASS_FORWARD_ONLY);
    dqn->d_features = encoder_take_gradient(arena, &bench->policy->encoder, rows);
    dqn->dq = ARENA_ARRAY(arena, float, config->batch *net_outputs(net));
    dqn->figures = ARENA_ARRAY(arena, float, config->batch *DQN_FIGURES);
    dqn->means = ARENA_ARRAY(arena, float, DQN_FIGURES);
    return dqn;
}

static void dqn_initialize(void *self) {
    Dqn *dqn = self;
    const PolicySpec *policy = dqn->bench.policy;
    optimizer_initialize(&dqn->online, &policy->encoder, &policy->net, dqn->bench.shape->seed, 0);
    copy_to_target(dqn);

    Gauges *gauges = dqn->bench.gauges;
    gauges_add(gauges, "q", &dqn->means[DQN_Q]);
    gauges_add(gauges, "target", &dqn->means[DQN_TARGET]);
    gauges_add(gauges, "loss", &dqn->means[DQN_LOSS]);
    gauges_add(gauges, "gradient_norm", &dqn->online.adam.scalars->gradient_norm);
}

static void dqn_adopt(void *self, const float *weights) {
    Dqn *dqn = self;
    dqn->bench.device->write(dqn->bench.device, dqn->online.weights, weights, dqn->online.bytes);
    copy_to_target(dqn);
}

const Algorithm algorithm_dqn = {
    .name = "dqn",
    .summary = "deep Q-learning from a replay, for discrete actions",
    .config_size = sizeof(DqnConfig),
    .sections = dqn_sections,
    .plan = dqn_plan,
    .create = dqn_create,
    .destroy = free,
    .initialize = dqn_initialize,
    .adopt = dqn_adopt,
    .train = dqn_train,
    .policy_weights = dqn_policy_weights,
    .exploration = dqn_exploration,
};
