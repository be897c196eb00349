#include "learner/parts/on_policy.h"

#include "common/base/text.h"
#include "common/data/critic_state.h"
#include "learner/parts/train_metrics.h"

enum { MAX_ROUND_STEPS = 1 << 28 };

bool on_policy_plan_rollout(Plan *plan, const RunShape *shape, const Spaces *spaces, Error *err) {
    if (round_steps(shape) > MAX_ROUND_STEPS / spaces->agents)
        return bad_input(err, "a round takes at most %s steps of all agents; lower run.rollout",
                         label_count(MAX_ROUND_STEPS).text);
    *plan = (Plan){.policy = {.spaces = *spaces},
                   .replay_steps = rollout_replay_steps(spaces, shape),
                   .lookahead = 1,
                   .replay_setting = "run.rollout or run.envs"};
    return true;
}

bool on_policy_plan(Plan *plan, const void *settings, const RunShape *shape, const Spaces *spaces,
                    Error *err) {
    const OnPolicyConfig *config = settings;
    if (!on_policy_plan_rollout(plan, shape, spaces, err)) return false;
    int state_size = config->critic_state ? critic_state_size(spaces) : 0;
    if (config->critic_state && !state_size)
        return bad_input(err, "net.critic_state needs a PettingZoo environment's state(), or a "
                              "last field called " CRITIC_STATE_FIELD "; set it to false");
    if (state_size) plan->policy.spaces = spaces_of_policy(spaces);
    plan->policy.normalized = config->normalize.observations;
    if (!schedule_check(&config->lr, "algo.lr", err) ||
        !actor_critic_plan(&plan->policy, &plan->multiply_adds, &config->net, state_size, err))
        return false;
    // The backward pass costs about two forward ones.
    bool recurrent = plan->policy.cell.kind != CELL_NONE;
    plan->multiply_adds *= 3.0 * epoch_shape(spaces, shape, (int)config->batch, recurrent).rows;
    return true;
}

AdamConfig on_policy_adam(const OnPolicyConfig *config) {
    AdamConfig adam = adam_defaults(config->clip_norm);
    adam.epsilon = config->adam_epsilon;
    return adam;
}

void policy_loss_init(PolicyLoss *loss, const Advantages *advantages, const OnPolicyConfig *config,
                      Arena *arena) {
    const Minibatch *batch = advantages->batch;
    int64_t rows = batch->epoch.rows;
    *loss = (PolicyLoss){.weight = batch->weight,
                         .point = batch->point,
                         .old_log_prob = batch->rollout->points.log_prob,
                         .advantage = advantages->advantage,
                         .target = advantages->target,
                         .summary = advantages->summary,
                         .value_weight = (float)config->value_weight,
                         .entropy_weight = (float)config->entropy};
    loss->d_log_prob = ARENA_ARRAY(arena, float, rows);
    loss->d_entropy = ARENA_ARRAY(arena, float, rows);
    loss->d_value = ARENA_ARRAY(arena, float, rows);
    loss->metrics = arena_take(arena, rows, LOSS_METRICS * sizeof(float));
    loss->means = ARENA_ARRAY(arena, float, LOSS_METRICS);
}

void policy_loss_add_metrics(const PolicyLoss *loss, TrainMetrics *metrics) {
    train_metrics_add(metrics, "value_loss", &loss->means[LOSS_VALUE]);
    train_metrics_add(metrics, "policy_loss", &loss->means[LOSS_POLICY]);
    train_metrics_add(metrics, "entropy", &loss->means[LOSS_ENTROPY]);
    train_metrics_add(metrics, "kl", &loss->means[LOSS_KL]);
    train_metrics_add(metrics, "clip_fraction", &loss->means[LOSS_CLIPPED]);
    train_metrics_add(metrics, "explained_variance", &loss->summary->explained_variance);
}
