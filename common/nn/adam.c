#include "common/nn/adam.h"

#include <limits.h>

#include "common/nn/adam_kernels.h"

void adam_init(Adam *adam, Device *device, Arena *arena, int64_t count, AdamConfig config) {
    CHECK(count <= INT_MAX && config.epsilon > 0);
    *adam = (Adam){.device = device, .config = config, .count = count};
    adam->mean = ARENA_ARRAY(arena, float, count);
    adam->variance = ARENA_ARRAY(arena, float, count);
    adam->scalars = ARENA_ARRAY(arena, AdamScalars, 1);
}

void adam_step(const Adam *adam, float *weights, const float *gradients) {
    Device *device = adam->device;
    device->sum_squares(device, &adam->scalars->squared_norm, gradients, adam->count);
    adam_advance(device, 1, (AdamAdvance){adam->scalars, adam->config});
    AdamUpdate update = {
        .weights = weights,
        .mean = adam->mean,
        .variance = adam->variance,
        .gradients = gradients,
        .scalars = adam->scalars,
        .mean_rate = (float)(1 - adam->config.beta1),
        .variance_rate = (float)(1 - adam->config.beta2),
        .epsilon = (float)adam->config.epsilon,
    };
    adam_update(device, (int)adam->count, update);
}
