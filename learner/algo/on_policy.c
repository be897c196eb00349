#include "learner/algo/on_policy.h"

#include "common/base/text.h"
#include "learner/algo/gauges.h"

// A round is assessed in chunks of a minibatch's size, or of this many points if that is more.
enum { SMALLEST_CHUNK = 256 };
enum { MAX_ROUND_STEPS = 1 << 28 };

// Larger than PyTorch's default, as is usual for these algorithms.
#define ADAM_EPSILON 1e-5

bool on_policy_plan(Plan *plan, const void *settings, const RunShape *shape, const Spaces *spaces,
                    Error *err) {
    const OnPolicyConfig *config = settings;
    if (round_steps(shape) > MAX_ROUND_STEPS / spaces->agents)
        return bad_input(err, "a round takes at most %s steps of all agents; lower run.rollout",
                         label_count(MAX_ROUND_STEPS).text);
    *plan = (Plan){.policy = {.spaces = *spaces, .normalized = config->scaling.observations},
                   .replay_steps = rollout_replay_steps(spaces, shape),
                   .lookahead = 1,
                   .replay_setting = "run.rollout or run.envs"};
    if (!schedule_check(&config->lr, "algo.lr", err) ||
        !actor_critic_plan(&plan->policy, &plan->multiply_adds, &config->net, err))
        return false;
    // The backward pass costs about two forward ones.
    plan->multiply_adds *= 3.0 * epoch_shape(spaces, shape, (int)config->batch).rows;
    return true;
}

static void init_loss(OnPolicy *base) {
    Arena *arena = base->bench.arena;
    int64_t rows = base->batch.epoch.rows, points = rollout_capacity(&base->rollout);
    base->value = ARENA_ARRAY(arena, float, points);
    base->advantage = ARENA_ARRAY(arena, float, points);
    base->target = ARENA_ARRAY(arena, float, points);
    base->means = ARENA_ARRAY(arena, float, LOSS_FIGURES);
    base->loss = (PolicyLoss){.log_prob = base->distribution.log_prob,
                              .entropy = base->distribution.entropy,
                              .share = base->batch.share,
                              .point = base->batch.point,
                              .old_log_prob = base->rollout.points.log_prob,
                              .advantage = base->advantage,
                              .target = base->target,
                              .summary = base->scaling.summary,
                              .value_weight = (float)base->config->value_weight,
                              .entropy_weight = (float)base->config->entropy};
    base->loss.d_log_prob = ARENA_ARRAY(arena, float, rows);
    base->loss.d_entropy = ARENA_ARRAY(arena, float, rows);
    base->loss.d_value = ARENA_ARRAY(arena, float, rows);
    base->loss.figures = arena_take(arena, rows, LOSS_FIGURES * sizeof(float));
}

void on_policy_init(OnPolicy *base, const Workbench *bench) {
    const OnPolicyConfig *config = bench->config;
    EpochShape epoch = epoch_shape(&bench->policy->spaces, bench->shape, (int)config->batch);
    AdamConfig adam = adam_defaults(config->clip_norm);
    adam.epsilon = ADAM_EPSILON;
    *base =
        (OnPolicy){.bench = *bench, .config = config, .max_rows = MAX(epoch.rows, SMALLEST_CHUNK)};
    rollout_init(&base->rollout, bench->replay, bench->shape, bench->arena);
    minibatch_init(&base->batch, &base->rollout, epoch, bench->shape->seed, base->max_rows,
                   bench->arena);
    scaling_init(&base->scaling, bench, &base->batch, config->scaling);
    actor_critic_init(&base->model, bench, &config->net, adam, base->max_rows);
    distribution_init(&base->distribution, bench, base->max_rows);
    init_loss(base);
}

void on_policy_initialize(void *self) {
    OnPolicy *base = self;
    actor_critic_initialize(&base->model, &base->config->net, base->bench.shape->seed);

    Gauges *gauges = base->bench.gauges;
    gauges_add(gauges, "value_loss", &base->means[LOSS_VALUE]);
    gauges_add(gauges, "policy_loss", &base->means[LOSS_POLICY]);
    gauges_add(gauges, "entropy", &base->means[LOSS_ENTROPY]);
    gauges_add(gauges, "kl", &base->means[LOSS_KL]);
    gauges_add(gauges, "clip_fraction", &base->means[LOSS_CLIPPED]);
    gauges_add(gauges, "explained_variance", &base->scaling.summary->explained_variance);
    gauges_add(gauges, "gradient_norm", &base->model.optimizer.adam.scalars->gradient_norm);
}

// A policy holds no critic, which therefore starts afresh.
void on_policy_adopt(void *self, const float *weights) {
    OnPolicy *base = self;
    base->bench.device->write(base->bench.device, base->model.optimizer.weights, weights,
                              (size_t)base->model.layout.count * sizeof(float));
    scaling_adopt(&base->scaling);
}

const float *on_policy_weights(const void *self) {
    return ((const OnPolicy *)self)->model.optimizer.weights;
}

// The head samples, and needs nothing but the weights.
Exploration on_policy_exploration(const void *self, int64_t version) {
    (void)self, (void)version;
    return (Exploration){0};
}

void on_policy_begin_round(OnPolicy *base, int64_t round) {
    const OnPolicyConfig *config = base->config;
    const Optimizer *optimizer = &base->model.optimizer;
    const PolicyLayout *layout = &base->model.layout;
    base->points = rollout_list(&base->rollout);
    if (config->scaling.observations)
        scaling_observe(&base->scaling, optimizer->weights + layout->mean,
                        optimizer->weights + layout->scale, base->points, base->max_rows);
    scale_rewards(&base->scaling, (float)config->gamma, round);
    optimizer_set_rate(optimizer, schedule_at(&config->lr, round * round_steps(base->bench.shape)));
}

static void measure_actions(OnPolicy *base, int rows) {
    ActorCritic *model = &base->model;
    distribution_measure(&base->distribution, &base->batch, actor_forward(model, rows),
                         model->optimizer.weights + model->layout.log_deviation, rows);
}

void on_policy_assess(OnPolicy *base, float *log_prob) {
    Device *device = base->bench.device;
    for (int first = 0; first < base->points; first += base->max_rows) {
        int rows = MIN(base->max_rows, base->points - first);
        size_t bytes = (size_t)rows * sizeof(float);
        minibatch_observe(&base->batch, first, rows);
        actor_critic_see(&base->model, base->batch.obs, rows);
        device->copy(device, base->value + first, critic_forward(&base->model, rows), bytes);
        if (!log_prob) continue;
        minibatch_recall_actions(&base->batch, first, rows);
        measure_actions(base, rows);
        device->copy(device, log_prob + first, base->distribution.log_prob, bytes);
    }
}

void on_policy_run_epoch(const OnPolicy *base, Routine *update) {
    Device *device = base->bench.device;
    for (int i = 0; i < base->batch.epoch.count; i++) device->repeat(device, update);
}

// Between the encoder and the loss, the actor and the critic have nothing in common.
static void side_by_side(OnPolicy *base, void (*actor)(void *), void (*critic)(void *)) {
    const ActorCritic *model = &base->model;
    int64_t row = net_multiply_adds(&model->actor.spec) + net_multiply_adds(&model->critic.spec);
    device_fork(base->bench.device, &(Fork){{actor, critic}, base, row * base->batch.epoch.rows});
}

static void run_actor(void *self) {
    OnPolicy *base = self;
    measure_actions(base, base->batch.epoch.rows);
}

static void run_critic(void *self) {
    OnPolicy *base = self;
    base->loss.value = critic_forward(&base->model, base->batch.epoch.rows);
}

PolicyLoss on_policy_forward(OnPolicy *base) {
    minibatch_draw(&base->batch, gauges_updates(base->bench.gauges));
    actor_critic_see(&base->model, base->batch.obs, base->batch.epoch.rows);
    side_by_side(base, run_actor, run_critic);
    return base->loss;
}

static void find_actor_gradient(void *self) {
    OnPolicy *base = self;
    ActorCritic *model = &base->model;
    int rows = base->batch.epoch.rows;
    distribution_backward(&base->distribution,
                          model->optimizer.gradients + model->layout.log_deviation,
                          base->loss.d_log_prob, base->loss.d_entropy, rows);
    actor_backward(model, base->distribution.d_outputs, rows);
}

static void find_critic_gradient(void *self) {
    OnPolicy *base = self;
    critic_backward(&base->model, base->loss.d_value, base->batch.epoch.rows);
}

void on_policy_step(OnPolicy *base) {
    Device *device = base->bench.device;
    int rows = base->batch.epoch.rows;
    device->sum_rows(device, base->means, base->loss.figures, rows, LOSS_FIGURES);
    side_by_side(base, find_actor_gradient, find_critic_gradient);
    actor_critic_step(&base->model, rows);
    gauges_record(base->bench.gauges);
}
