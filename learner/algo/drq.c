#include "learner/algo/drq.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/nn/orthogonal.h"
#include "learner/algo/gauges.h"
#include "learner/algo/tanh_actor.h"

enum { NETWORK_POLICY, NETWORK_TRUNK, NETWORK_HEADS };

typedef struct {
    OffPolicyConfig base;
    Schedule noise;
    double noise_clip;
} DrqConfig;

#define KEY(...) SETTING_NAMED(DrqConfig, __VA_ARGS__)

static const Setting drq_settings[] = {
    OFF_POLICY_ACTOR_EVERY("1"),
    SETTING(INT, OffPolicyConfig, shift, "4",
            "each image trained on moves by up to this many pixels along each axis", .min = 0,
            .max = 1024),
    KEY(REAL, "noise", noise.start, "1",
        "the deviation of the noise on actions at the start, where their bounds are -1 and 1",
        .min = 0, .max = 100),
    KEY(REAL, "noise_end", noise.end, "0.1", "the deviation that its schedule ends at", .min = 0,
        .max = 100),
    KEY(CHOICE, "noise_schedule", noise.kind, "linear", "how that deviation moves",
        .choices = SCHEDULE_CHOICES),
    KEY(SPAN, "noise_steps", noise.length, "20%", "steps over which that deviation moves", .min = 1,
        .max = 1e15),
    SETTING(REAL, DrqConfig, noise_clip, "0.3", "the limit on that noise within an update",
            .min = 0, .max = 100),
    {0},
};

static const Setting trunk_settings[] = {
    SETTING(INT, OffPolicyConfig, trunk, "50",
            "the width of the normalized layer after the encoder", .min = 1, .max = NET_MAX_WIDTH),
    {0},
};

static const Section drq_sections[] = {
    {"algo", off_policy_settings, 0},
    {"algo", critics_settings, offsetof(OffPolicyConfig, critics)},
    {"algo", drq_settings, 0},
    {"replay", replay_settings, offsetof(OffPolicyConfig, replay)},
    {"net", net_settings, offsetof(OffPolicyConfig, net)},
    {"net", trunk_settings, 0},
    {0},
};

typedef struct {
    OffPolicy base;
    const DrqConfig *config;
    Optimizer trunk; // the critics'; the actor's is the first layer of its net
    float *trunk_target;
    Pass trunk_pass;
    TanhActor next_actor, actor;
    float *deviation;   // of the noise
    float *d_summary;   // [B, net.trunk]
    float *loss_shares; // [B]
    float *actor_loss;
} Drq;

// What the critics' heads see of the features.
static const float *summarize(Drq *drq, const float *trunk_weights, const float *features) {
    return net_forward(&drq->trunk_pass, trunk_weights, features, drq->trunk_pass.max_rows);
}

// The target is reward + discount * the least Q_target(next_obs, the actor's action + noise).
static void fit_critics(Drq *drq) {
    OffPolicy *base = &drq->base;
    Critics *critics = &base->critics;
    const Optimizer *trunk = &drq->trunk;
    off_policy_sample(base);
    const float *next_action =
        tanh_actor_act(&drq->next_actor, base->actor.weights, base->next_features);
    const float *next_value = critics_next_value(
        critics, summarize(drq, drq->trunk_target, base->next_features), next_action);

    critics_fit(critics, drq->d_summary, summarize(drq, trunk->weights, base->features),
                next_value);
    net_backward(&drq->trunk_pass, (NetGradients){trunk->gradients, base->d_features},
                 trunk->weights, drq->d_summary, critics->rows);
    critics_step(critics, TARGETS_FOLLOW);
    optimizer_step_and_track(trunk, drq->trunk_target, (float)critics->config.tau);
    off_policy_fit_encoder(base);
}

// The loss is minus the mean of the least Q(obs, the actor's action + noise). The critics have had
// their step, but the features are those from before it, and no gradient goes through them.
static void improve_actor(Drq *drq) {
    OffPolicy *base = &drq->base;
    Device *device = base->bench.device;
    const Optimizer *optimizer = &base->actor;
    const float *action = tanh_actor_act(&drq->actor, optimizer->weights, base->features);
    const float *summary = summarize(drq, drq->trunk.weights, base->features);
    const float *d_action = critics_judge(&base->critics, drq->loss_shares, summary, action,
                                          critics_verdict(&base->critics, VERDICT_LEAST));
    device->sum_rows(device, drq->actor_loss, drq->loss_shares, base->critics.rows, 1);
    tanh_actor_backward(&drq->actor, (NetGradients){.params = optimizer->gradients},
                        optimizer->weights, d_action);
    optimizer_step(optimizer);
}

static void critics_only(void *self) {
    Drq *drq = self;
    fit_critics(drq);
    gauges_record(drq->base.bench.gauges);
}

static void critics_and_actor(void *self) {
    Drq *drq = self;
    fit_critics(drq);
    improve_actor(drq);
    gauges_record(drq->base.bench.gauges);
}

static float deviation_at(const Drq *drq, int64_t round) {
    return schedule_at(&drq->config->noise, round * round_steps(drq->base.bench.shape));
}

static void drq_train(void *self, int64_t round) {
    Drq *drq = self;
    optimizer_set_rate(&drq->trunk, off_policy_rate(&drq->base, round));
    set_scalar(drq->base.bench.device, drq->deviation, deviation_at(drq, round));
    off_policy_train(self, round);
}

static Exploration drq_exploration(const void *self, int64_t version) {
    Exploration exploration = off_policy_exploration(self, version);
    exploration.deviation = deviation_at(self, version);
    return exploration;
}

NetSpec drq_trunk(const OffPolicyConfig *config, const EncoderSpec *encoder) {
    return (NetSpec){.inputs = encoder_features(encoder),
                     .members = 1,
                     .layer_count = 1,
                     .layers = {{LAYER_NORMALIZED, (int)config->trunk, ACTIVATION_TANH}}};
}

static bool plan_actor(PolicySpec *policy, const OffPolicyConfig *config, Error *err) {
    if (config->net.hidden.count + 2 > NET_MAX_LAYERS)
        return bad_input(err, "net.hidden: drq takes at most %d hidden layers", NET_MAX_LAYERS - 2);
    NetSpec head, *net = &policy->net;
    if (!net_spec_from_config(&head, &config->net, (int)config->trunk, policy->spaces.actions.count,
                              1, err))
        return false;
    *net = drq_trunk(config, &policy->encoder);
    for (int i = 0; i < head.layer_count; i++) net->layers[net->layer_count++] = head.layers[i];
    return net_spec_check(net, err) || failure_in(err, "net.encoder and net.trunk");
}

// A backward pass costs a forward one for the weights' gradient, and another for the input's, which
// nobody wants of the encoder's first layer or the actor's.
static double update_multiply_adds(const OffPolicyConfig *config, const PolicySpec *policy,
                                   const NetSpec *heads) {
    EncoderSpec first = policy->encoder;
    first.layer_count = MIN(first.layer_count, 1);
    int64_t encoder = 4 * encoder_multiply_adds(&policy->encoder) - encoder_multiply_adds(&first);
    int64_t trunk = policy->net.inputs * config->trunk, actor = net_multiply_adds(&policy->net);
    int64_t always = encoder + actor + 4 * (trunk + net_multiply_adds(heads));
    int64_t actors_turn = 3 * actor + 2 * net_multiply_adds(heads);
    return (double)config->batch *
           ((double)always + (double)actors_turn / (double)config->actor_every);
}

static bool drq_plan(Plan *plan, const void *settings, const RunShape *shape, const Spaces *spaces,
                     Error *err) {
    (void)shape;
    const DrqConfig *own = settings;
    const OffPolicyConfig *config = &own->base;
    PolicySpec *policy = &plan->policy;
    NetSpec heads;
    if (!off_policy_plan_encoder(plan, config, spaces, "drq", HEAD_TANH, err) ||
        !schedule_check(&own->noise, "algo.noise", err) || !plan_actor(policy, config, err) ||
        !critics_plan(&heads, &config->critics, &config->net, (int)config->trunk, spaces, err))
        return false;
    policy->centered = true;
    plan->multiply_adds = update_multiply_adds(config, policy, &heads);
    return true;
}

static void *drq_create(const Workbench *bench) {
    Arena *arena = bench->arena;
    Drq *drq = NEW(Drq);
    drq->config = bench->config;
    off_policy_init(&drq->base, bench, critics_only, critics_and_actor);
    int rows = drq->base.batch.config.size;

    NetSpec trunk = drq_trunk(&drq->config->base, &bench->policy->encoder);
    optimizer_init(&drq->trunk, bench, "trunk", net_weight_count(&trunk), adam_without_norm());
    drq->trunk_target = ARENA_ARRAY(arena, float, net_weight_count(&trunk));
    state_add_computed(bench->state, "trunk.target", drq->trunk_target, drq->trunk.bytes);
    pass_init(&drq->trunk_pass, bench->device, arena, &trunk, rows, PASS_WITH_GRADIENTS);
    drq->d_summary = ARENA_ARRAY(arena, float, (rows * drq->config->base.trunk));

    drq->deviation = ARENA_ARRAY(arena, float, 1);
    float clip = (float)drq->config->noise_clip;
    tanh_actor_init(&drq->next_actor, bench, rows, PASS_FORWARD_ONLY,
                    (ActionNoise){drq->deviation, clip, RNG_TARGET_NOISE});
    tanh_actor_init(&drq->actor, bench, rows, PASS_WITH_GRADIENTS,
                    (ActionNoise){drq->deviation, clip, RNG_POLICY_NOISE});
    drq->loss_shares = ARENA_ARRAY(arena, float, rows);
    // It is state, since the updates between the actor's turns report it too.
    drq->actor_loss = ARENA_ARRAY(arena, float, 1);
    state_add_computed(bench->state, "actor.figures", drq->actor_loss, sizeof(float));
    return drq;
}

// `target`, unless it is NULL, gets the same weights.
static void draw_net(const Drq *drq, const Optimizer *optimizer, float *target, const NetSpec *net,
                     int network) {
    Device *device = drq->base.bench.device;
    float *weights = NEW_ARRAY(float, optimizer->adam.count);
    net_initialize_orthogonal(weights, net, drq->base.bench.shape->seed, network);
    device->write(device, optimizer->weights, weights, optimizer->bytes);
    if (target) device->write(device, target, weights, optimizer->bytes);
    free(weights);
}

static void drq_initialize(void *self) {
    Drq *drq = self;
    const Workbench *bench = &drq->base.bench;
    const PolicySpec *policy = bench->policy;
    Critics *critics = &drq->base.critics;
    critics_initialize(critics, bench->gauges, NETWORK_HEADS);
    gauges_add(bench->gauges, "actor_loss", drq->actor_loss);

    // All weights start orthogonal, and so the heads' are drawn anew.
    draw_net(drq, &critics->optimizer, critics->target_weights, &critics->online.spec,
             NETWORK_HEADS);
    draw_net(drq, &drq->trunk, drq->trunk_target, &drq->trunk_pass.spec, NETWORK_TRUNK);
    float *weights = NEW_ARRAY(float, policy_weight_count(policy));
    encoder_initialize_orthogonal(weights, &policy->encoder, bench->shape->seed, NETWORK_POLICY);
    net_initialize_orthogonal(weights + policy_layout(policy).net, &policy->net, bench->shape->seed,
                              NETWORK_POLICY);
    off_policy_adopt(self, weights);
    free(weights);
}

const Algorithm algorithm_drq = {
    .name = "drq",
    .summary = "DrQ-v2: continuous actions from pixels, with random shifts",
    .config_size = sizeof(DrqConfig),
    .sections = drq_sections,
    .plan = drq_plan,
    .create = drq_create,
    .destroy = free,
    .initialize = drq_initialize,
    .adopt = off_policy_adopt,
    .train = drq_train,
    .policy_weights = off_policy_weights,
    .exploration = drq_exploration,
};
