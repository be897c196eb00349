#include "learner/parts/trainable.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/parts/fill.h"
#include "learner/parts/train_metrics.h"

static size_t weight_bytes(const Trainable *net) {
    return (size_t)net->model.tensors.floats * sizeof(float);
}

// Registers an array that is laid out like the weights, as NAME.PART.
static void add_state(const Trainable *net, StateList *state, const char *part, float *array) {
    char name[STATE_NAME_SIZE];
    CHECK(text_format(name, sizeof name, "%s.%s", net->name, part));
    if (net->model.tensors.count == 0) // bare floats, such as SAC's log temperature
        state_add_computed(state, name, array, weight_bytes(net));
    else
        state_add_tensors(state, name, array, &net->model.tensors);
}

static void init_adam(Trainable *net, const AlgoContext *context, const TrainableConfig *config) {
    Adam *adam = &net->optimizer.adam;
    adam_init(adam, net->device, context->arena, net->model.tensors.floats, config->adam);
    add_state(net, context->state, "adam.mean", adam->mean);
    add_state(net, context->state, "adam.variance", adam->variance);
    if (config->adam.amsgrad) add_state(net, context->state, "adam.peak", adam->peak);
    char name[STATE_NAME_SIZE];
    CHECK(text_format(name, sizeof name, "%s.adam.scalars", net->name));
    state_add(context->state, name, STATE_DEVICE, adam->scalars, ADAM_LASTING_BYTES);
}

static void init_radam(Trainable *net, const AlgoContext *context, const TrainableConfig *config) {
    init_adam(net, context, config);
    adam_make_rectified(&net->optimizer.adam, context->arena);
    char name[STATE_NAME_SIZE];
    CHECK(text_format(name, sizeof name, "%s.adam.steps", net->name));
    state_add(context->state, name, STATE_DEVICE, net->optimizer.adam.steps, sizeof(double));
}

static void step_adam(const Trainable *net, float *target, float tau) {
    adam_step_and_track(&net->optimizer.adam, net->weights, net->grads, target, tau);
}

// An optimizer that treats matrices differently finds them by their role in net->model.tensors.
static const struct {
    // Allocates its state and registers it.
    void (*init)(Trainable *net, const AlgoContext *context, const TrainableConfig *config);
    // Also moves `target` towards the new weights by tau, unless it is NULL.
    void (*step)(const Trainable *net, float *target, float tau);
} optimizers[] = {
    [OPTIMIZER_ADAM] = {init_adam, step_adam},
    [OPTIMIZER_RADAM] = {init_radam, step_adam},
};

void trainable_init(Trainable *net, const AlgoContext *context, const char *name,
                    const Model *model, TrainableConfig config) {
    float *weights = ARENA_ARRAY(context->arena, float, model->tensors.floats);
    trainable_init_at(net, context, name, model, config, weights);
}

void trainable_init_at(Trainable *net, const AlgoContext *context, const char *name,
                       const Model *model, TrainableConfig config, float *weights) {
    *net = (Trainable){.name = name, .device = context->device, .model = *model};
    net->weights = weights;
    net->grads = ARENA_ARRAY(context->arena, float, model->tensors.floats);
    add_state(net, context->state, "weights", net->weights);
    net->optimizer.kind = config.optimizer;
    optimizers[config.optimizer].init(net, context, &config);
}

void trainable_add_target(Trainable *net, const AlgoContext *context) {
    net->target = ARENA_ARRAY(context->arena, float, net->model.tensors.floats);
    add_state(net, context->state, "target", net->target);
}

void trainable_initialize(const Trainable *net, uint64_t seed) {
    float *weights = NEW_ARRAY(float, net->model.tensors.floats);
    tensors_initialize(weights, &net->model.tensors, seed);
    net->device->write(net->device, net->weights, weights, weight_bytes(net));
    free(weights);
    if (net->target) trainable_copy_to_target(net);
}

void trainable_add_metrics(const Trainable *net, TrainMetrics *metrics) {
    const Adam *adam = &net->optimizer.adam;
    if (!adam->config.skips_norm)
        train_metrics_add(metrics, "gradient_norm", &adam->scalars->gradient_norm);
    train_metrics_add(metrics, "lr", &adam->scalars->rate);
}

void trainable_set_lr(const Trainable *net, float lr) {
    set_scalar(net->device, &net->optimizer.adam.scalars->rate, lr);
}

void trainable_step(const Trainable *net) { optimizers[net->optimizer.kind].step(net, NULL, 0); }

void trainable_step_with_polyak(const Trainable *net, float tau) {
    CHECK(net->target);
    optimizers[net->optimizer.kind].step(net, net->target, tau);
}

void trainable_copy_to_target(const Trainable *net) {
    net->device->copy(net->device, net->target, net->weights, weight_bytes(net));
}
