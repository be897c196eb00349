#include "learner/algo/flashsac/categorical_critics.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "learner/algo/flashsac/categorical_critics_kernels.h"
#include "learner/parts/train_metrics.h"

static int line_count(const CategoricalCritics *critics) {
    return critics->rows * critics->ensemble;
}

static ReturnDistributions take_distributions(const CategoricalCritics *critics, Arena *arena) {
    size_t column = (size_t)line_count(critics) * sizeof(float);
    ReturnDistributions taken = {.probabilities = arena_take(arena, critics->atom_count, column)};
    taken.log_total = arena_take(arena, 1, column);
    taken.inverse_total = arena_take(arena, 1, column);
    taken.q = arena_take(arena, 1, column);
    return taken;
}

void categorical_critics_init(CategoricalCritics *critics, const AlgoContext *context,
                              const Batch *batch, const NetSpec *spec, ModelInit init) {
    Arena *arena = context->arena;
    Model model = net_model_with_batch_norms(spec, init);
    int rows = batch->config.size, actions = context->policy->spaces.actions.count;
    size_t column = (size_t)rows * sizeof(float);
    *critics = (CategoricalCritics){.batch = batch,
                                    .ensemble = spec->ensemble_size,
                                    .rows = rows,
                                    .features = spec->inputs - actions,
                                    .actions = actions,
                                    .atom_count = net_outputs(spec)};
    trainable_init(&critics->net, context, "critics", &model,
                   (TrainableConfig){.adam = adam_without_norm()});
    trainable_add_target(&critics->net, context);
    model_pass_init(&critics->online_pass, context->device, arena, &model, 2 * rows,
                    PASS_WITH_INPUT_GRADIENTS);
    model_pass_init(&critics->target_pass, context->device, arena, &model, 2 * rows,
                    PASS_FORWARD_ONLY);
    critics->bounds = ARENA_ARRAY(arena, float, 2 * (int64_t)actions);
    critics->atoms = ARENA_ARRAY(arena, float, critics->atom_count);
    critics->input = arena_take(arena, model.input_width, 2 * column);
    critics->d_input = arena_take(arena, model.input_width, column);
    critics->d_logits =
        arena_take(arena, (size_t)critics->ensemble * critics->atom_count, 2 * column);
    critics->online = take_distributions(critics, arena);
    critics->next = take_distributions(critics, arena);
    critics->target = arena_take(arena, critics->atom_count, column);
    critics->dq = arena_take(arena, critics->ensemble, column);
    critics->d_action = arena_take(arena, actions, column);
    critics->actor_loss = arena_take(arena, 1, column);
    critics->metrics = arena_take(arena, CATEGORICAL_METRICS, column);
    critics->means = ARENA_ARRAY(arena, float, CATEGORICAL_METRICS);
}

void categorical_critics_initialize(const CategoricalCritics *critics, TrainMetrics *metrics) {
    Device *device = critics->net.device;
    trainable_initialize(&critics->net, critics->batch->config.seed);
    const ActionSpace *space = &critics->batch->replay->spaces->actions;
    size_t bytes = (size_t)space->count * sizeof(float);
    device->write(device, critics->bounds, space->low, bytes);
    device->write(device, critics->bounds + space->count, space->high, bytes);

    int last = critics->atom_count - 1;
    float *atoms = NEW_ARRAY(float, critics->atom_count);
    for (int i = 0; i <= last; i++) atoms[i] = RETURN_LIMIT * (float)(2 * i - last) / (float)last;
    device->write(device, critics->atoms, atoms, (size_t)critics->atom_count * sizeof(float));
    free(atoms);

    train_metrics_add(metrics, "q", &critics->means[CATEGORICAL_Q]);
    train_metrics_add(metrics, "target", &critics->means[CATEGORICAL_TARGET]);
    train_metrics_add(metrics, "critic_loss", &critics->means[CATEGORICAL_LOSS]);
}

// Fills one half of the input. With `bounds`, the action is in the environment's units.
static void put_input(const CategoricalCritics *critics, int half, const float *obs,
                      const float *action, const float *bounds) {
    int64_t start = (int64_t)half * critics->rows * critics->net.model.input_width;
    CategoricalInput input = {
        critics->input + start, obs, action, bounds, critics->ensemble, critics->features,
        critics->actions};
    categorical_put_obs(critics->net.device, line_count(critics), critics->features, input);
    categorical_put_action(critics->net.device, line_count(critics), critics->actions, input);
}

static void softmax(const CategoricalCritics *critics, ReturnDistributions out,
                    const float *logits) {
    Device *device = critics->net.device;
    int lines = line_count(critics);
    AtomSoftmax args = {out.probabilities, out.log_total,      out.q, out.inverse_total, logits,
                        critics->atoms,    critics->atom_count};
    atoms_peak(device, lines, args);
    atoms_exp(device, lines, critics->atom_count, args);
    atoms_total(device, lines, args);
    atoms_divide(device, lines, critics->atom_count, args);
}

const float *categorical_critics_action_gradient(CategoricalCritics *critics, const float *action) {
    const Batch *batch = critics->batch;
    const Trainable *net = &critics->net;
    put_input(critics, 0, batch->obs, action, NULL);
    softmax(critics, critics->online,
            model_apply(&critics->online_pass, net->weights, critics->input, critics->rows));
    LowestQLoss loss = {.d_logits = critics->d_logits,
                        .dq = critics->dq,
                        .loss = critics->actor_loss,
                        .probabilities = critics->online.probabilities,
                        .q = critics->online.q,
                        .atoms = critics->atoms,
                        .row_weights = {batch->valid, batch->valid_count},
                        .ensemble = critics->ensemble,
                        .atom_count = critics->atom_count};
    lowest_q_loss(net->device, critics->rows, loss);
    lowest_q_gradient(net->device, line_count(critics), critics->atom_count, loss);
    model_backward(&critics->online_pass, net->weights,
                   (ModelGradients){{critics->d_logits}, critics->rows, .input = critics->d_input});
    categorical_action_gradient(net->device, critics->rows, critics->actions,
                                (CategoricalActionGradient){critics->d_action, critics->d_input,
                                                            critics->ensemble, critics->features,
                                                            critics->actions});
    return critics->d_action;
}

static void compute_target(CategoricalCritics *critics, NextActions next, ModelInput joined) {
    const Batch *batch = critics->batch;
    const float *logits =
        model_forward(&critics->target_pass, critics->net.target, joined).values[0];
    softmax(critics, critics->next, logits + (int64_t)line_count(critics) * critics->atom_count);
    categorical_target(critics->net.device, critics->rows,
                       (CategoricalTarget){.target = critics->target,
                                           .probabilities = critics->next.probabilities,
                                           .q = critics->next.q,
                                           .reward = batch->reward,
                                           .discount = batch->discount,
                                           .log_prob = next.log_prob,
                                           .log_alpha = next.log_alpha,
                                           .atoms = critics->atoms,
                                           .ensemble = critics->ensemble,
                                           .atom_count = critics->atom_count});
}

void categorical_critics_backward(CategoricalCritics *critics, NextActions next,
                                  BatchStatistics joined) {
    const Batch *batch = critics->batch;
    const Trainable *net = &critics->net;
    Device *device = net->device;
    put_input(critics, 0, batch->obs, (const float *)batch->action, critics->bounds);
    put_input(critics, 1, batch->next_obs, next.action, NULL);
    ModelInput input = {critics->input, 2 * critics->rows, .batch = joined};

    // The target critics never use running statistics, so only the online ones keep any.
    Branch target = {0};
    BRANCH (device, &target) compute_target(critics, next, input);
    input.batch.weights = net->weights;
    const float *logits = model_forward(&critics->online_pass, net->weights, input).values[0];
    softmax(critics, critics->online, logits);
    device_join(device, &target);

    CrossEntropy loss = {.d_logits = critics->d_logits,
                         .metrics = critics->metrics,
                         .logits = logits,
                         .probabilities = critics->online.probabilities,
                         .log_total = critics->online.log_total,
                         .q = critics->online.q,
                         .target = critics->target,
                         .atoms = critics->atoms,
                         .row_weights = {batch->valid, batch->valid_count},
                         .ensemble = critics->ensemble,
                         .atom_count = critics->atom_count};
    cross_entropy_gradient(device, line_count(critics), critics->atom_count, loss);
    cross_entropy_metrics(device, critics->rows, loss);
    device->sum_rows(device, critics->means, critics->metrics, critics->rows, CATEGORICAL_METRICS);
    // The second half has no loss, but it moved the statistics, and so gets a gradient.
    model_backward(&critics->online_pass, net->weights,
                   (ModelGradients){{critics->d_logits}, input.rows, .weights = net->grads});
}

void categorical_critics_follow(const CategoricalCritics *critics, float tau) {
    const Trainable *net = &critics->net;
    polyak_average(net->device, (int)net->model.tensors.floats,
                   (PolyakAverage){net->target, net->weights, tau});
}
