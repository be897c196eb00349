#include "learner/algo/actor_critic.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/policy/encoding.h"
#include "common/policy/heads.h"
#include "common/policy/normalizer.h"

enum { ACTOR_NETWORK, CRITIC_NETWORK };

// Shrinks the actor's last layer, so that a new policy prefers nothing (Andrychowicz et al., 2021).
#define LAST_LAYER_GAIN 0.01f

static bool critic_spec(NetSpec *critic, const PolicySpec *policy, const ActorCriticConfig *config,
                        Error *err) {
    NetConfig net = config->actor;
    if (config->critic_hidden.count > 0) net.hidden = config->critic_hidden;
    return net_spec_from_config(critic, &net, policy->net.inputs, 1, 1, err);
}

bool actor_critic_plan(PolicySpec *policy, double *multiply_adds, const ActorCriticConfig *config,
                       Error *err) {
    const Spaces *spaces = &policy->spaces;
    policy->head = spaces->actions.continuous ? HEAD_GAUSSIAN : HEAD_SOFTMAX;
    if (!encoder_for_spaces(&policy->encoder, spaces, config->actor.encoder, err) ||
        !net_spec_from_config(&policy->net, &config->actor, encoder_features(&policy->encoder),
                              heads[policy->head].output_count(spaces), 1, err))
        return false;
    NetSpec critic;
    if (!critic_spec(&critic, policy, config, err)) return failure_in(err, "the critic");
    *multiply_adds = (double)(encoder_multiply_adds(&policy->encoder) +
                              net_multiply_adds(&policy->net) + net_multiply_adds(&critic));
    return true;
}

void actor_critic_init(ActorCritic *model, const Workbench *bench, const ActorCriticConfig *config,
                       AdamConfig adam, int max_rows) {
    const PolicySpec *policy = bench->policy;
    Device *device = bench->device;
    Arena *arena = bench->arena;
    NetSpec critic;
    Error err;
    CHECK(critic_spec(&critic, policy, config, &err)); // the plan has tried it
    *model = (ActorCritic){.device = device, .policy = policy, .layout = policy_layout(policy)};
    optimizer_init(&model->optimizer, bench, "model",
                   model->layout.count + net_weight_count(&critic), adam);
    encoder_pass_init(&model->encoder, device, arena, &policy->encoder, max_rows,
                      PASS_WITH_GRADIENTS);
    pass_init(&model->actor, device, arena, &policy->net, max_rows, PASS_WITH_GRADIENTS);
    pass_init(&model->critic, device, arena, &critic, max_rows, PASS_WITH_GRADIENTS);
    model->d_actor_features = encoder_take_gradient(arena, &policy->encoder, max_rows);
    model->d_critic_features = encoder_take_gradient(arena, &policy->encoder, max_rows);
}

static void initialize_actor(float *weights, const NetSpec *net, uint64_t seed) {
    net_initialize(weights, net, seed, ACTOR_NETWORK);
    NetTensors tensors = net_tensors(net); // the last two are that layer's weight and bias
    for (int64_t i = tensors.items[tensors.count - 2].offset; i < net_weight_count(net); i++)
        weights[i] *= LAST_LAYER_GAIN;
}

void actor_critic_initialize(const ActorCritic *model, const ActorCriticConfig *config,
                             uint64_t seed) {
    const PolicySpec *policy = model->policy;
    const PolicyLayout *layout = &model->layout;
    const Optimizer *optimizer = &model->optimizer;
    float *weights = NEW_ARRAY(float, optimizer->adam.count);
    encoder_initialize(weights, &policy->encoder, seed, ACTOR_NETWORK);
    initialize_actor(weights + layout->net, &policy->net, seed);
    for (int i = 0; policy->head == HEAD_GAUSSIAN && i < policy->spaces.actions.count; i++)
        weights[layout->log_deviation + i] = fmath_log((float)config->deviation);
    for (int i = 0; policy->normalized && i < spaces_observation_size(&policy->spaces); i++)
        weights[layout->scale + i] = 1;
    net_initialize(weights + layout->count, &model->critic.spec, seed, CRITIC_NETWORK);
    model->device->write(model->device, optimizer->weights, weights, optimizer->bytes);
    free(weights);
}

void actor_critic_see(ActorCritic *model, float *obs, int rows) {
    const float *weights = model->optimizer.weights;
    if (model->policy->normalized)
        normalizer_apply(model->device, obs, weights + model->layout.mean,
                         weights + model->layout.scale, rows,
                         spaces_observation_size(&model->policy->spaces));
    model->features = encoder_forward(&model->encoder, weights, obs, rows);
}

const float *actor_forward(ActorCritic *model, int rows) {
    return net_forward(&model->actor, model->optimizer.weights + model->layout.net, model->features,
                       rows);
}

const float *critic_forward(ActorCritic *model, int rows) {
    return net_forward(&model->critic, model->optimizer.weights + model->layout.count,
                       model->features, rows);
}

void actor_backward(ActorCritic *model, const float *d_outputs, int rows) {
    const Optimizer *optimizer = &model->optimizer;
    int64_t at = model->layout.net;
    net_backward(&model->actor, (NetGradients){optimizer->gradients + at, model->d_actor_features},
                 optimizer->weights + at, d_outputs, rows);
}

void critic_backward(ActorCritic *model, const float *d_values, int rows) {
    const Optimizer *optimizer = &model->optimizer;
    int64_t at = model->layout.count;
    net_backward(&model->critic,
                 (NetGradients){optimizer->gradients + at, model->d_critic_features},
                 optimizer->weights + at, d_values, rows);
}

void actor_critic_step(ActorCritic *model, int rows) {
    const Optimizer *optimizer = &model->optimizer;
    if (model->d_actor_features)
        encoder_backward(&model->encoder, optimizer->gradients, optimizer->weights,
                         model->d_actor_features, model->d_critic_features, rows);
    optimizer_step(optimizer);
}
