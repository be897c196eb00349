#include "learner/parts/critics.h"

#include "learner/parts/critics_kernels.h"
#include "learner/parts/train_metrics.h"

const Setting critics_settings[] = {
    SETTING_NAMED(CriticsConfig, INT, "critics", count, "2", "Q functions, trained as one model",
                  .min = 1, .max = NET_MAX_ENSEMBLE),
    SETTING_NAMED(CriticsConfig, INT, "target_critics", in_target, "0",
                  "a target is the minimum of this many critics, drawn at random; 0 for all",
                  .min = 0, .max = NET_MAX_ENSEMBLE),
    SETTING(REAL, CriticsConfig, tau, "0.005", "how far the target networks follow at a time",
            .min = 1e-9, .max = 1),
    {0},
};

const Setting critics_net_settings[] = {
    SETTING_NAMED(CriticsConfig, LIST, "critic_hidden", hidden, "none",
                  "the width of each of a critic's hidden layers; none for the actor's", .min = 1,
                  .max = NET_MAX_WIDTH),
    {0},
};

bool critics_plan(NetSpec *spec, const CriticsConfig *config, const NetConfig *net, int features,
                  const Spaces *spaces, Error *err) {
    if (config->in_target > config->count)
        return bad_input(err, "algo.target_critics is %d, and cannot be more than algo.critics, %d",
                         (int)config->in_target, (int)config->count);
    int inputs = features + spaces->actions.count;
    NetConfig own = *net;
    if (config->hidden.count > 0) own.hidden = config->hidden;
    return net_spec_from_config(spec, &own, inputs, 1, (int)config->count, err) ||
           failure_in(err, "with algo.critics = %d%s", (int)config->count,
                      config->hidden.count > 0 ? ", whose net.hidden is net.critic_hidden" : "");
}

void critics_init(Critics *critics, const AlgoContext *context, const Batch *batch,
                  const CriticsConfig *config, const NetConfig *net, int features, ModelInit init) {
    Arena *arena = context->arena;
    NetSpec spec;
    Error err;
    CHECK(critics_plan(&spec, config, net, features, &context->policy->spaces, &err));
    Model model = net_model(&spec, init);
    int rows = batch->config.size, actions = spec.inputs - features;
    size_t column = (size_t)rows * sizeof(float);
    *critics = (Critics){.batch = batch,
                         .updates = context->updates,
                         .ensemble = (int)config->count,
                         .in_target = (int)(config->in_target ? config->in_target : config->count),
                         .rows = rows,
                         .features = features,
                         .actions = actions};
    trainable_init(&critics->net, context, "critics", &model,
                   (TrainableConfig){.adam = adam_without_norm()});
    trainable_add_target(&critics->net, context);
    model_pass_init(&critics->online_pass, context->device, arena, &model, rows,
                    PASS_WITH_INPUT_GRADIENTS);
    model_pass_init(&critics->target_pass, context->device, arena, &model, rows, PASS_FORWARD_ONLY);
    critics->bounds = ARENA_ARRAY(arena, float, 2 * (int64_t)actions);
    critics->chosen = ARENA_ARRAY(arena, uint64_t, 1);
    critics->input = arena_take(arena, spec.inputs, column);
    critics->target_input = arena_take(arena, spec.inputs, column);
    critics->d_input = arena_take(arena, spec.inputs, column);
    critics->next_value = arena_take(arena, 1, column);
    critics->dq = arena_take(arena, critics->ensemble, column);
    critics->d_action = arena_take(arena, actions, column);
    critics->actor_loss = arena_take(arena, 1, column);
    critics->metrics = arena_take(arena, CRITIC_METRICS, column);
    critics->means = ARENA_ARRAY(arena, float, CRITIC_METRICS);
}

void critics_initialize(const Critics *critics, TrainMetrics *metrics) {
    Device *device = critics->net.device;
    trainable_initialize(&critics->net, critics->batch->config.seed);
    const ActionSpace *space = &critics->batch->replay->spaces->actions;
    size_t bytes = (size_t)space->count * sizeof(float);
    device->write(device, critics->bounds, space->low, bytes);
    device->write(device, critics->bounds + space->count, space->high, bytes);

    train_metrics_add(metrics, "q", &critics->means[CRITIC_Q]);
    train_metrics_add(metrics, "target", &critics->means[CRITIC_TARGET]);
    train_metrics_add(metrics, "critic_loss", &critics->means[CRITIC_LOSS]);
}

// Returns [B, E]. With `bounds`, the action is in the environment's units.
static const float *q_values(const Critics *critics, ModelPass *pass, const float *weights,
                             const float *features, const float *action, const float *bounds) {
    float *input = pass == &critics->target_pass ? critics->target_input : critics->input;
    critics_concat(
        pass->device, critics->features + critics->actions, critics->rows,
        (CriticsConcat){input, features, action, bounds, critics->features, critics->actions});
    return model_apply(pass, weights, input, critics->rows);
}

// Copies `width` columns of d_input, from `first` on.
static void slice_input_gradient(const Critics *critics, float *part, int first, int width) {
    critics_split(critics->net.device, critics->rows, width,
                  (CriticsSplit){part, critics->d_input + first, width,
                                 critics->features + critics->actions});
}

float *critics_target_value(Critics *critics, const float *next_features,
                            const float *next_action) {
    Device *device = critics->net.device;
    const float *q = q_values(critics, &critics->target_pass, critics->net.target, next_features,
                              next_action, NULL);
    critics_subset(device, 1,
                   (CriticsSubset){.chosen = critics->chosen,
                                   .update = critics->updates,
                                   .seed = critics->batch->config.seed,
                                   .ensemble = critics->ensemble,
                                   .wanted = critics->in_target});
    critics_min(device, critics->rows,
                (CriticsMin){critics->next_value, q, critics->chosen, critics->ensemble});
    return critics->next_value;
}

void critics_backward(Critics *critics, float *d_features, const float *features,
                      const float *next_value) {
    const Batch *batch = critics->batch;
    const Trainable *net = &critics->net;
    const float *q = q_values(critics, &critics->online_pass, net->weights, features,
                              (const float *)batch->action, critics->bounds);
    device_join(net->device, &critics->target);
    critics_loss(net->device, critics->rows,
                 (CriticsLoss){.dq = critics->dq,
                               .metrics = critics->metrics,
                               .q = q,
                               .reward = batch->reward,
                               .discount = batch->discount,
                               .next_value = next_value,
                               .row_weights = {batch->valid, batch->valid_count},
                               .ensemble = critics->ensemble});
    net->device->sum_rows(net->device, critics->means, critics->metrics, critics->rows,
                          CRITIC_METRICS);
    model_backward(&critics->online_pass, net->weights,
                   (ModelGradients){.outputs = {critics->dq},
                                    .rows = critics->rows,
                                    .weights = net->grads,
                                    .input = d_features ? critics->d_input : NULL});
    if (d_features) slice_input_gradient(critics, d_features, 0, critics->features);
}

const float *critics_action_gradient(Critics *critics, const float *features, const float *action,
                                     QReduction reduction) {
    const Trainable *net = &critics->net;
    const int min_over[] = {[Q_MIN] = critics->ensemble, [Q_MEAN] = 0, [Q_FIRST] = 1};
    if (critics->in_target < critics->ensemble) reduction = Q_MEAN;
    const float *q = q_values(critics, &critics->online_pass, net->weights, features, action, NULL);
    critics_actor_loss(
        net->device, critics->rows,
        (CriticsActorLoss){.dq = critics->dq,
                           .loss = critics->actor_loss,
                           .q = q,
                           .row_weights = {critics->batch->valid, critics->batch->valid_count},
                           .ensemble = critics->ensemble,
                           .min_over = min_over[reduction]});
    model_backward(&critics->online_pass, net->weights,
                   (ModelGradients){
                       .outputs = {critics->dq}, .rows = critics->rows, .input = critics->d_input});
    slice_input_gradient(critics, critics->d_action, critics->features, critics->actions);
    return critics->d_action;
}
