// A network that is being trained: its weights, their gradients and Adam, registered as state.
#pragma once

#include "common/nn/adam.h"
#include "learner/algo/algorithm.h"

typedef struct {
    float *weights, *gradients; // [count], device memory
    size_t bytes;               // of each
    Adam adam;
} Optimizer;

// Registers NAME.weights and NAME.adam.*. The workbench's arena owns the memory.
void optimizer_init(Optimizer *optimizer, const Workbench *bench, const char *name, int64_t count,
                    AdamConfig config);

// The same for weights[count] that are part of a longer array, such as a policy's encoder.
void optimizer_init_on(Optimizer *optimizer, const Workbench *bench, const char *name,
                       float *weights, int64_t count, AdamConfig config);

// Draws the first weights: an encoder's, then a Net's. `network` tells apart the networks of one
// run.
void optimizer_initialize(const Optimizer *optimizer, const EncoderSpec *encoder,
                          const NetSpec *net, uint64_t seed, int network);

// For the steps queued after it. It belongs outside a Routine, which would freeze the rate.
void optimizer_set_rate(const Optimizer *optimizer, float rate);

// Likewise, for any other float in device memory.
void set_scalar(Device *device, float *scalar, float value);

void optimizer_step(const Optimizer *optimizer);

// A step, after which target[count] moves a share `tau` of the way to the new weights.
void optimizer_step_and_track(const Optimizer *optimizer, float *target, float tau);
