#include "learner/parts/off_policy.h"

#include "common/policy/encoding.h"
#include "common/policy/heads.h"
#include "learner/parts/train_metrics.h"

// A backward pass costs about two forward ones, or one if it wants only the input's gradient.
static double update_multiply_adds(const OffPolicyConfig *config, const PolicySpec *policy,
                                   const NetSpec *critics) {
    double encoder = (double)encoder_model(&policy->encoder, (ModelInit){0}).multiply_adds;
    double actor = (double)net_model(&policy->net, (ModelInit){0}).multiply_adds;
    double critic = (double)net_model(critics, (ModelInit){0}).multiply_adds;
    double critic_update = 4 * encoder + actor + 4 * critic, actor_update = 3 * actor + 2 * critic;
    return (double)config->batch * (critic_update + actor_update / (double)config->actor_every);
}

bool off_policy_plan_encoder(Plan *plan, const OffPolicyConfig *config, const Spaces *spaces,
                             const char *name, HeadKind head, Error *err) {
    if (!spaces->actions.continuous)
        return bad_input(err,
                         "%s needs continuous actions, and this environment's are discrete; "
                         "start from the preset %s",
                         name, spaces->actions.count == 1 ? "dqn or ppo" : "ppo");
    *plan = (Plan){.policy = {.spaces = *spaces, .head = head},
                   .replay_steps = replay_capacity(&config->replay, spaces),
                   .warm_up_steps = config->replay.start,
                   .lookahead = (int)config->n_step,
                   .update_setting = "algo.batch, algo.critics or net.hidden"};
    if (config->critics.hidden.count > 0)
        plan->update_setting = "algo.batch, algo.critics, net.hidden or net.critic_hidden";
    plan->policy.normalized = config->normalize.observations;
    return schedule_check(&config->lr, "algo.lr", err) &&
           encoder_for_spaces(&plan->policy.encoder, spaces, config->net.encoder, err);
}

bool off_policy_plan(Plan *plan, const OffPolicyConfig *config, const Spaces *spaces,
                     const char *name, HeadKind head, Error *err) {
    PolicySpec *policy = &plan->policy;
    NetSpec critics;
    if (!off_policy_plan_encoder(plan, config, spaces, name, head, err) ||
        !net_spec_from_config(&policy->net, &config->net, encoder_features(&policy->encoder),
                              heads[head].output_count(spaces), 1, err) ||
        !critics_plan(&critics, &config->critics, &config->net, policy->net.inputs, spaces, err))
        return false;
    plan->multiply_adds = update_multiply_adds(config, policy, &critics);
    return true;
}

BatchConfig off_policy_batch(const OffPolicyConfig *config, const RunShape *shape) {
    return (BatchConfig){.size = (int)config->batch,
                         .n_step = (int)config->n_step,
                         .gamma = (float)config->gamma,
                         .reward_scale = (float)config->reward_scale,
                         .seed = shape->seed};
}

// It keeps its ratio to the actor's rate at step 0. So it follows that rate's schedule and its
// restarts, and falls with it when a run that has diverged goes on with a lower algo.lr.
static float critic_lr_for(const OffPolicyConfig *config, float lr) {
    if (config->critic_lr == 0) return lr;
    double first_lr = schedule_first(&config->lr);
    return (float)(config->critic_lr * (first_lr > 0 ? lr / first_lr : 1));
}

LearningRates off_policy_lr(const AlgoContext *context, int64_t round) {
    const OffPolicyConfig *config = context->config;
    LearningRates lr = {.actor = schedule_at(&config->lr, round * round_steps(context->shape))};
    lr.critics = critic_lr_for(config, lr.actor);
    return lr;
}

LearningRates off_policy_set_lr(const AlgoContext *context, const PolicyNets *policy,
                                const Critics *critics, int64_t round) {
    LearningRates lr = off_policy_lr(context, round);
    trainable_set_lr(&critics->net, lr.critics);
    trainable_set_lr(&policy->actor, lr.actor);
    if (policy->d_features) trainable_set_lr(&policy->encoder, lr.critics);
    return lr;
}

void off_policy_add_lr_metrics(const AlgoContext *context, const PolicyNets *policy,
                               const Critics *critics) {
    const OffPolicyConfig *config = context->config;
    trainable_add_metrics(&policy->actor, context->metrics);
    if (config->critic_lr > 0)
        train_metrics_add(context->metrics, "critic_lr",
                          &critics->net.optimizer.adam.scalars->rate);
}

void off_policy_run_updates(const AlgoContext *context, int64_t round, DeviceGraph *full,
                            DeviceGraph *critics_only) {
    const OffPolicyConfig *config = context->config;
    int64_t count = config->updates ? config->updates : round_steps(context->shape);
    int64_t earlier = (round - replay_first_round(&config->replay, context->shape)) * count;
    for (int64_t i = earlier; i < earlier + count; i++)
        context->device->repeat(context->device,
                                i % config->actor_every == 0 ? full : critics_only);
}

Exploration off_policy_exploration(const OffPolicyConfig *config, const RunShape *shape,
                                   int64_t version) {
    bool untrained = version <= replay_first_round(&config->replay, shape);
    return (Exploration){.epsilon = config->random_start && untrained};
}
