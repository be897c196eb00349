// An actor and a critic that correct for stale rounds by V-trace (Espeholt et al., 2018).
#include "common/base/memory.h"
#include "learner/algo/impala/impala_kernels.h"
#include "learner/parts/on_policy.h"
#include "learner/parts/train_metrics.h"

typedef struct {
    OnPolicyConfig common;
    double max_rho, max_trace; // the paper's rho-bar and c-bar
} ImpalaConfig;

typedef struct {
    AlgoContext context;
    Rollout rollout; // the latest round
    Minibatch batch;
    ActorCritic agent;
    Advantages advantages;
    PolicyLoss loss;
    DeviceGraph update;
} Impala;

// One gradient step on one minibatch.
static void update(void *self) {
    Impala *impala = self;
    const ImpalaConfig *config = impala->context.config;
    Device *device = impala->context.device;
    const Minibatch *batch = &impala->batch;
    ActorCritic *agent = &impala->agent;
    const Trainable *net = &agent->net;
    const PolicyLoss *loss = &impala->loss;
    int rows = batch->epoch.rows;

    minibatch_sample(batch, impala->context.updates);
    normalize_observations(&agent->stats, net->weights, batch->obs, rows);

    // log pi(a|s), the entropy of pi(.|s), and V(s)
    ModelOutput out = model_forward(&agent->pass, net->weights, minibatch_input(batch));
    distribution_forward(&agent->pi, net->weights, out.values[ACTOR_OUTPUT], batch, rows);

    // -rho * A * log pi(a|s) + c1 * (V - target)^2 - c2 * entropy, and its gradient
    impala_loss(device, rows,
                (ImpalaLoss){.loss = *loss,
                             .log_prob = agent->pi.log_prob,
                             .entropy = agent->pi.entropy,
                             .value = out.values[CRITIC_OUTPUT],
                             .max_rho = (float)config->max_rho});
    device->sum_rows(device, loss->means, loss->metrics, rows, LOSS_METRICS);

    const float *d_actor =
        distribution_backward(&agent->pi, net->grads, loss->d_log_prob, loss->d_entropy, rows);
    model_backward(&agent->pass, net->weights,
                   (ModelGradients){.outputs = {d_actor, loss->d_value},
                                    .rows = batch->epoch.sequences,
                                    .weights = net->grads});
    trainable_step(net);
    train_metrics_record(impala->context.metrics);
}

// The paper takes one step on a batch of whole trajectories: one epoch of one minibatch. With more,
// the V-trace targets are recomputed for each epoch, and the policy loss's rho for each minibatch.
static void impala_train(void *self, int64_t round) {
    Impala *impala = self;
    const ImpalaConfig *config = impala->context.config;
    Device *device = impala->context.device;
    ActorCritic *agent = &impala->agent;
    Advantages *advantages = &impala->advantages;
    int64_t steps = round * round_steps(impala->context.shape);
    trainable_set_lr(&agent->net, schedule_at(&config->common.lr, steps));

    rollout_load(&impala->rollout);
    running_stats_add_returns(&agent->stats, (float)config->common.gamma, round);
    normalize_rollout_rewards(&agent->stats);

    for (int64_t epoch = 0; epoch < config->common.epochs; epoch++) {
        advantages_evaluate_rollout(advantages);
        vtrace(device, impala->rollout.points.streams,
               (Vtrace){.advantage = advantages->advantage,
                        .target = advantages->target,
                        .value = advantages->value,
                        .log_prob = advantages->log_prob,
                        .points = impala->rollout.points,
                        .gamma = (float)config->common.gamma,
                        .lambda = (float)config->common.lambda,
                        .max_rho = (float)config->max_rho,
                        .max_trace = (float)config->max_trace});
        advantages_summarize(advantages, config->common.normalize_advantages);
        for (int i = 0; i < impala->batch.epoch.count; i++) device->repeat(device, &impala->update);
    }

    // Last, since the normalizer is part of the policy: changing it earlier would change the ratio.
    running_stats_add_observations(&agent->stats, agent->net.weights, impala->batch.obs,
                                   impala->batch.max_rows);
}

static AlgoInstance impala_create(const AlgoContext *context) {
    const OnPolicyConfig *config = context->config;
    Arena *arena = context->arena;
    Impala *impala = NEW(Impala);
    impala->context = *context;
    impala->update = (DeviceGraph){.body = update, .context = impala};
    rollout_init(&impala->rollout, context->replay, context->shape, arena);
    minibatch_init(&impala->batch, &impala->rollout, context->shape, (int)config->batch, arena);
    actor_critic_init(&impala->agent, context, &impala->batch, &config->net, config->normalize,
                      on_policy_adam(config));
    advantages_init(&impala->advantages, &impala->agent, &impala->batch,
                    EVALUATE_VALUES_AND_LOG_PROBS, arena);
    policy_loss_init(&impala->loss, &impala->advantages, config, arena);
    return (AlgoInstance){impala, impala->agent.net.weights, &impala->agent.stats};
}

static void impala_initialize(void *self) {
    Impala *impala = self;
    trainable_initialize(&impala->agent.net, impala->context.shape->seed);
    policy_loss_add_metrics(&impala->loss, impala->context.metrics);
    trainable_add_metrics(&impala->agent.net, impala->context.metrics);
}

#define KEY(...) SETTING_NAMED(ImpalaConfig, __VA_ARGS__)

static const Setting impala_settings[] = {
    KEY(INT, "epochs", common.epochs, "1", "passes over each round", .min = 1, .max = 1000),
    KEY(REAL, "lambda", common.lambda, "1", "how far a target looks ahead; 0 for one step",
        .min = 0, .max = 1),
    SETTING(REAL, ImpalaConfig, max_rho, "1", "the largest weight of a step's own error", .min = 0,
            .max = 1e9),
    SETTING(REAL, ImpalaConfig, max_trace, "1", "the largest weight that a step gives later errors",
            .min = 0, .max = 1e9),
    {0},
};

static const Section impala_sections[] = {
    {"algo", on_policy_settings, 0},
    {"algo", rollout_normalize_settings, offsetof(OnPolicyConfig, normalize)},
    {"algo", impala_settings, 0},
    {"net", net_settings, offsetof(OnPolicyConfig, net.actor)},
    {"net", cell_settings, offsetof(OnPolicyConfig, net.actor)},
    {"net", actor_critic_settings, 0},
    {0},
};

// Each step is trained on once, so rounds are short and the rate is high. Nothing limits an update,
// so a wide network or a constant rate unlearns CartPole.
static const Default defaults[] = {
    COMMON_DEFAULTS,          {"net.init", "orthogonal"},     {"run.rollout", "16"},
    {"algo.lr", "0.001"},     {"algo.lr_schedule", "linear"}, {"algo.entropy", "0.01"},
    {"net.hidden", "64, 64"}, {"net.activation", "tanh"},     {0}};

const Algorithm algorithm_impala = {
    .name = "impala",
    .summary = "an actor and a critic with V-trace, for any kind of action",
    .config_size = sizeof(ImpalaConfig),
    .sections = impala_sections,
    .defaults = defaults,
    .plan = on_policy_plan,
    .create = impala_create,
    .initialize = impala_initialize,
    .train = impala_train,
};
