#include "learner/parts/actor_critic.h"

#include "common/data/critic_state.h"
#include "common/model/ops/op.h"
#include "common/policy/encoding.h"
#include "common/policy/heads.h"

enum { ACTOR_NETWORK, CRITIC_NETWORK };

// A small last layer makes the initial policy nearly uniform (Andrychowicz et al., 2021).
#define ACTOR_OUTPUT_GAIN 0.01f

static int join_state(Model *model, int features, int state_size) {
    int state = model_add_input(model, state_size);
    return model_add(model,
                     (Op){&op_concat, "critic.input", .input_count = 2, .in = {features, state}});
}

static bool build_model(Model *model, const PolicySpec *policy, const ActorCriticConfig *config,
                        int state_size, Error *err) {
    NetConfig critic_config = config->actor;
    if (config->critic_hidden.count > 0) critic_config.hidden = config->critic_hidden;
    NetSpec critic;
    if (!net_spec_from_config(&critic, &critic_config, policy->net.inputs + state_size, 1, 1, err))
        return failure_in(err, "the critic");

    WeightInit scheme = (WeightInit)config->init;
    float gain = scheme == INIT_ORTHOGONAL ? sqrtf(2.0f) : 1.0f;
    *model = (Model){0};
    int features =
        policy_build(model, policy, (ModelInit){scheme, ACTOR_NETWORK, gain, ACTOR_OUTPUT_GAIN});
    if (state_size) features = join_state(model, features, state_size);
    model_add_output(model, net_build(model, features, &critic, "critic.",
                                      (ModelInit){scheme, CRITIC_NETWORK, gain, 1.0f}));
    if (state_size && policy->normalized)
        running_stats_add_state_tensors(&model->tensors, state_size);
    Tensor *log_std = tensors_find(&model->tensors, "log_deviation");
    if (log_std) log_std->init.constant = fmath_log((float)config->initial_std);
    return true;
}

bool actor_critic_plan(PolicySpec *policy, double *multiply_adds, const ActorCriticConfig *config,
                       int state_size, Error *err) {
    const Spaces *spaces = &policy->spaces;
    policy->head = spaces->actions.continuous ? HEAD_GAUSSIAN : HEAD_SOFTMAX;
    Model model;
    if (!encoder_for_spaces(&policy->encoder, spaces, config->actor.encoder, err) ||
        !policy_plan_layers(policy, &config->actor, heads[policy->head].output_count(spaces),
                            err) ||
        !build_model(&model, policy, config, state_size, err))
        return false;
    *multiply_adds = (double)model.multiply_adds;
    return true;
}

void actor_critic_init(ActorCritic *agent, const AlgoContext *context, const Minibatch *batch,
                       const ActorCriticConfig *config, RunningStatsConfig stats, AdamConfig adam) {
    Model model;
    Error err;
    int state_size = critic_state_size(context->replay->spaces);
    CHECK(build_model(&model, context->policy, config, state_size, &err)); // the plan has tried it
    running_stats_init(&agent->stats, context, batch->rollout, stats);
    running_stats_find_state(&agent->stats, context, &model.tensors);
    trainable_init(&agent->net, context, "model", &model, (TrainableConfig){.adam = adam});
    model_pass_init(&agent->pass, context->device, context->arena, &model, batch->max_rows,
                    PASS_WITH_GRADIENTS);
    distribution_init(&agent->pi, context, batch->max_rows);
}
