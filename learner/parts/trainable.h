// A model that is being trained: its weights, their gradients, an optimizer and perhaps a target
// network. It registers all of them that a checkpoint needs, tensor by tensor.
#pragma once

#include "common/model/model.h"
#include "common/optim/adam.h"
#include "learner/algo/algorithm.h"

typedef enum { OPTIMIZER_ADAM, OPTIMIZER_RADAM } OptimizerKind; // a row of the table in trainable.c

typedef struct {
    OptimizerKind kind;
    Adam adam;
} Optimizer;

// Keep it at one address: the list of state to checkpoint (state.h) points into it.
typedef struct {
    const char *name; // "q": the prefix of its state's names
    Device *device;
    Model model;
    float *weights, *grads; // [model.tensors.floats]  in device memory
    float *target;          // likewise, or NULL
    Optimizer optimizer;
} Trainable;

typedef struct {
    OptimizerKind optimizer;
    AdamConfig adam;
} TrainableConfig;

// Copies the model. Registers NAME.weights and the optimizer's state, such as NAME.adam.mean.
void trainable_init(Trainable *net, const AlgoContext *context, const char *name,
                    const Model *model, TrainableConfig config);
// The same, for weights that are part of a longer array.
void trainable_init_at(Trainable *net, const AlgoContext *context, const char *name,
                       const Model *model, TrainableConfig config, float *weights);
// Gives it a target network, and registers NAME.target.
void trainable_add_target(Trainable *net, const AlgoContext *context);

// Draws the initial weights, and copies them to the target network if there is one.
void trainable_initialize(const Trainable *net, uint64_t seed);

// Reports gradient_norm (before clipping), if the optimizer computes it, and lr.
void trainable_add_metrics(const Trainable *net, TrainMetrics *metrics);

// Call it outside a DeviceGraph, which would freeze the rate.
void trainable_set_lr(const Trainable *net, float lr);

// Clips `grads` if the config says so, and takes one optimizer step.
void trainable_step(const Trainable *net);
// The same, and in the same kernel: target += tau * (weights - target).
void trainable_step_with_polyak(const Trainable *net, float tau);

void trainable_copy_to_target(const Trainable *net);
