#include "common/optim/adam.h"

#include <limits.h>

#include "common/optim/adam_kernels.h"

void adam_init(Adam *adam, Device *device, Arena *arena, int64_t count, AdamConfig config) {
    CHECK(count <= INT_MAX && config.epsilon > 0 && !(config.skips_norm && config.max_norm > 0));
    *adam = (Adam){.device = device, .config = config, .count = count};
    adam->mean = ARENA_ARRAY(arena, float, count);
    adam->variance = ARENA_ARRAY(arena, float, count);
    if (config.amsgrad) adam->peak = ARENA_ARRAY(arena, float, count);
    adam->scalars = ARENA_ARRAY(arena, AdamScalars, 1);
}

void adam_make_rectified(Adam *adam, Arena *arena) {
    CHECK(!adam->config.amsgrad);
    adam->steps = ARENA_ARRAY(arena, double, 1);
}

void adam_step(const Adam *adam, float *weights, const float *gradients) {
    adam_step_and_track(adam, weights, gradients, NULL, 0);
}

void adam_step_and_track(const Adam *adam, float *weights, const float *gradients, float *target,
                         float tau) {
    Device *device = adam->device;
    CHECK(!adam->skip || (!target && !adam->config.amsgrad && !adam->steps));
    if (!adam->config.skips_norm)
        device->sum_squares(device, &adam->scalars->squared_norm, gradients, adam->count);
    adam_advance(device, 1, (AdamAdvance){adam->scalars, adam->config, adam->skip});
    if (adam->steps)
        radam_rectify(
            device, 1,
            (RadamRectify){adam->scalars, adam->steps, adam->config.beta2, adam->config.epsilon});
    AdamUpdate update = {
        .weights = weights,
        .mean = adam->mean,
        .variance = adam->variance,
        .peak = adam->peak,
        .target = target,
        .gradients = gradients,
        .scalars = adam->scalars,
        .mean_rate = (float)(1 - adam->config.beta1),
        .variance_rate = (float)(1 - adam->config.beta2),
        .epsilon = (float)adam->config.epsilon,
        .tau = tau,
    };
    if (adam->skip)
        adam_update_or_skip(device, (int)adam->count, (AdamUpdateOrSkip){update, adam->skip});
    else if (adam->config.amsgrad)
        (target ? amsgrad_update_and_track : amsgrad_update)(device, (int)adam->count, update);
    else
        (target ? adam_update_and_track : adam_update)(device, (int)adam->count, update);
}
