// Proximal policy optimization (Schulman et al., 2017), with generalized advantage estimation
// (Schulman et al., 2016). Equation numbers are those of the PPO paper.
//
// As in the paper, and unlike in CleanRL, the value loss has no factor of 1/2, and by default is
// not clipped. Advantages are normalized over the whole rollout, and not in each minibatch.
#include "common/base/memory.h"
#include "learner/algo/ppo/early_stop.h"
#include "learner/algo/ppo/ppo_kernels.h"
#include "learner/parts/fill.h"
#include "learner/parts/on_policy.h"
#include "learner/parts/train_metrics.h"

typedef struct {
    OnPolicyConfig common;
    Schedule clip;
    double value_clip, target_kl; // each is off at 0
    bool recompute_advantages;
} PpoConfig;

typedef struct {
    AlgoContext context;
    Rollout rollout; // the latest round
    Minibatch batch;
    ActorCritic agent;
    Advantages advantages;
    PolicyLoss loss;
    EarlyStop early_stop;
    float *clip; // device memory, since it may follow a schedule
    DeviceGraph update;
} Ppo;

// One gradient step on one minibatch.
static void update(void *self) {
    Ppo *ppo = self;
    const PpoConfig *config = ppo->context.config;
    Device *device = ppo->context.device;
    const Minibatch *batch = &ppo->batch;
    ActorCritic *agent = &ppo->agent;
    const Trainable *net = &agent->net;
    const PolicyLoss *loss = &ppo->loss;
    int rows = batch->epoch.rows;

    minibatch_sample(batch, ppo->context.updates);
    normalize_observations(&agent->stats, net->weights, batch->obs, rows);

    // log pi(a|s), the entropy of pi(.|s), and V(s)
    ModelOutput out = model_forward(&agent->pass, net->weights, minibatch_input(batch));
    distribution_forward(&agent->pi, net->weights, out.values[ACTOR_OUTPUT], batch, rows);

    // The negative of equation 9,
    // -min(ratio * A, clamp(ratio, 1 - clip, 1 + clip) * A) + c1 * (V - target)^2 - c2 * entropy,
    // and its gradients with respect to log_prob, entropy and V
    ppo_loss(device, rows,
             (PpoLoss){.loss = *loss,
                       .log_prob = agent->pi.log_prob,
                       .entropy = agent->pi.entropy,
                       .value = out.values[CRITIC_OUTPUT],
                       .clip = ppo->clip});
    if (config->value_clip > 0)
        ppo_clip_value(device, rows,
                       (PpoValueClip){*loss, out.values[CRITIC_OUTPUT], ppo->advantages.value,
                                      (float)config->value_clip});
    device->sum_rows(device, loss->means, loss->metrics, rows, LOSS_METRICS);
    if (config->target_kl > 0) early_stop_check(&ppo->early_stop, agent->pi.log_prob);

    // Backward through the distribution and the network, then clip the gradient and step Adam
    const float *d_actor =
        distribution_backward(&agent->pi, net->grads, loss->d_log_prob, loss->d_entropy, rows);
    model_backward(&agent->pass, net->weights,
                   (ModelGradients){.outputs = {d_actor, loss->d_value},
                                    .rows = batch->epoch.sequences,
                                    .weights = net->grads});
    trainable_step(net);
    train_metrics_record(ppo->context.metrics);
}

// V(s) of every observation, then the advantages and the value targets (CleanRL's returns).
static void compute_advantages(Ppo *ppo) {
    const OnPolicyConfig *config = ppo->context.config;
    Advantages *advantages = &ppo->advantages;
    advantages_evaluate_rollout(advantages);
    gae(ppo->context.device, ppo->rollout.points.streams,
        (Gae){.advantage = advantages->advantage,
              .target = advantages->target,
              .value = advantages->value,
              .points = ppo->rollout.points,
              .gamma = (float)config->gamma,
              .lambda = (float)config->lambda});
    advantages_summarize(advantages, config->normalize_advantages);
}

// One iteration of PPO. The rollout is up to run.lag versions old: the ratio is against the
// log_prob that the actors recorded, and the values come from the current critic.
static void ppo_train(void *self, int64_t round) {
    Ppo *ppo = self;
    const PpoConfig *config = ppo->context.config;
    Device *device = ppo->context.device;
    ActorCritic *agent = &ppo->agent;
    int64_t steps = round * round_steps(ppo->context.shape);
    trainable_set_lr(&agent->net, schedule_at(&config->common.lr, steps));
    set_scalar(device, ppo->clip, schedule_at(&config->clip, steps));

    rollout_load(&ppo->rollout);
    running_stats_add_returns(&agent->stats, (float)config->common.gamma, round);
    normalize_rollout_rewards(&agent->stats);

    compute_advantages(ppo);
    if (config->target_kl > 0) early_stop_begin_round(&ppo->early_stop);

    for (int64_t epoch = 0; epoch < config->common.epochs; epoch++) {
        // Andrychowicz et al., 2021, section 3.5
        if (config->recompute_advantages && epoch > 0) compute_advantages(ppo);
        for (int i = 0; i < ppo->batch.epoch.count; i++) device->repeat(device, &ppo->update);
    }

    // Last, since the normalizer is part of the policy: changing it earlier would change the ratio.
    running_stats_add_observations(&agent->stats, agent->net.weights, ppo->batch.obs,
                                   ppo->batch.max_rows);
}

static bool ppo_plan(Plan *plan, const void *settings, const RunShape *shape, const Spaces *spaces,
                     Error *err) {
    const PpoConfig *config = settings;
    return schedule_check(&config->clip, "algo.clip", err) &&
           on_policy_plan(plan, settings, shape, spaces, err);
}

static AlgoInstance ppo_create(const AlgoContext *context) {
    const OnPolicyConfig *config = context->config;
    double target_kl = ((const PpoConfig *)context->config)->target_kl;
    Arena *arena = context->arena;
    Ppo *ppo = NEW(Ppo);
    ppo->context = *context;
    ppo->update = (DeviceGraph){.body = update, .context = ppo};
    rollout_init(&ppo->rollout, context->replay, context->shape, arena);
    minibatch_init(&ppo->batch, &ppo->rollout, context->shape, (int)config->batch, arena);
    actor_critic_init(&ppo->agent, context, &ppo->batch, &config->net, config->normalize,
                      on_policy_adam(config));
    advantages_init(&ppo->advantages, &ppo->agent, &ppo->batch,
                    target_kl > 0 ? EVALUATE_VALUES_AND_LOG_PROBS : EVALUATE_VALUES, arena);
    if (target_kl > 0) early_stop_init(&ppo->early_stop, &ppo->advantages, target_kl, arena);
    policy_loss_init(&ppo->loss, &ppo->advantages, config, arena);
    ppo->clip = ARENA_ARRAY(arena, float, 1);
    return (AlgoInstance){ppo, ppo->agent.net.weights, &ppo->agent.stats};
}

static void ppo_initialize(void *self) {
    Ppo *ppo = self;
    const PpoConfig *config = ppo->context.config;
    trainable_initialize(&ppo->agent.net, ppo->context.shape->seed);
    policy_loss_add_metrics(&ppo->loss, ppo->context.metrics);
    trainable_add_metrics(&ppo->agent.net, ppo->context.metrics);
    if (config->target_kl > 0)
        train_metrics_add(ppo->context.metrics, "skipped_fraction", ppo->early_stop.skipped);
}

#define KEY(...) SETTING_NAMED(PpoConfig, __VA_ARGS__)

static const Setting ppo_settings[] = {
    KEY(INT, "epochs", common.epochs, "4", "passes over each round", .min = 1, .max = 1000),
    KEY(REAL, "lambda", common.lambda, "0.95", "how far an advantage looks ahead; 0 for one step",
        .min = 0, .max = 1),
    KEY(REAL, "clip", clip.start, "0.2", "how far from 1 a ratio of probabilities gains anything",
        .min = 0, .max = 1000),
    KEY(REAL, "clip_end", clip.end, "0", "the clip that its schedule ends at", .min = 0,
        .max = 1000),
    KEY(CHOICE, "clip_schedule", clip.kind, "constant", "how the clip moves",
        .choices = SCHEDULE_CHOICES),
    KEY(SPAN, "clip_steps", clip.length, "100%", "steps over which the clip moves", .min = 1,
        .max = 1e15),
    KEY(TEXT, "clip_restarts", clip.restarts, "",
        "FROM:TO steps over which the clip moves again; extending a run adds them"),
    KEY(TEXT, "clip_factors", clip.factors, "",
        "STEPS:FACTOR points, joined by lines, that multiply the clip"),
    SETTING(REAL, PpoConfig, value_clip, "0",
            "how far a value may move and still lower its loss; 0 for no limit", .min = 0,
            .max = 1e9),
    SETTING(REAL, PpoConfig, target_kl, "0",
            "a round's steps end once its KL divergence passes 1.5 times this; 0 for never",
            .min = 0, .max = 1000),
    SETTING(BOOL, PpoConfig, recompute_advantages, "false",
            "compute values and advantages before each epoch, and not once a round"),
    {0},
};

static const Section ppo_sections[] = {
    {"algo", on_policy_settings, 0},
    {"algo", rollout_normalize_settings, offsetof(OnPolicyConfig, normalize)},
    {"algo", ppo_settings, 0},
    {"net", net_settings, offsetof(OnPolicyConfig, net.actor)},
    {"net", cell_settings, offsetof(OnPolicyConfig, net.actor)},
    {"net", actor_critic_settings, 0},
    {0},
};

// An advantage looks no further ahead than the rollout.
static const Default defaults[] = {
    COMMON_DEFAULTS, {"net.init", "orthogonal"}, {"run.rollout", "128"}, {0}};

const Algorithm algorithm_ppo = {
    .name = "ppo",
    .summary = "proximal policy optimization, for any kind of action",
    .config_size = sizeof(PpoConfig),
    .sections = ppo_sections,
    .defaults = defaults,
    .plan = ppo_plan,
    .create = ppo_create,
    .initialize = ppo_initialize,
    .train = ppo_train,
};
