#include "learner/algo/optimizer.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/algo/optimizer_kernels.h"

static void add_piece(StateList *state, const char *name, const char *part, void *data,
                      size_t bytes) {
    char full_name[STATE_NAME_SIZE];
    CHECK(text_format(full_name, sizeof full_name, "%s.%s", name, part));
    state_add(state, full_name, STATE_DEVICE, data, bytes);
}

void optimizer_init(Optimizer *optimizer, const Workbench *bench, const char *name,
                    const NetSpec *net, AdamConfig config) {
    int64_t count = net_weight_count(net);
    size_t bytes = (size_t)count * sizeof(float);
    optimizer->bytes = bytes;
    optimizer->weights = ARENA_ARRAY(bench->arena, float, count);
    optimizer->gradients = ARENA_ARRAY(bench->arena, float, count);
    Adam *adam = &optimizer->adam;
    adam_init(adam, bench->device, bench->arena, count, config);

    add_piece(bench->state, name, "weights", optimizer->weights, bytes);
    add_piece(bench->state, name, "adam.mean", adam->mean, bytes);
    add_piece(bench->state, name, "adam.variance", adam->variance, bytes);
    add_piece(bench->state, name, "adam.scalars", adam->scalars, sizeof(AdamScalars));
}

void optimizer_initialize(const Optimizer *optimizer, const NetSpec *net, uint64_t seed,
                          int network) {
    Device *device = optimizer->adam.device;
    float *weights = NEW_ARRAY(float, optimizer->adam.count);
    net_initialize(weights, net, seed, network);
    device->write(device, optimizer->weights, weights, optimizer->bytes);
    free(weights);
}

void optimizer_set_rate(const Optimizer *optimizer, float rate) {
    fill_floats(optimizer->adam.device, 1, (FillFloats){&optimizer->adam.scalars->rate, rate});
}

void optimizer_step(const Optimizer *optimizer) {
    adam_step(&optimizer->adam, optimizer->weights, optimizer->gradients);
}
