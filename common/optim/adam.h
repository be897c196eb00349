// Adam (Kingma and Ba, 2015) with the gradient clipped to a global norm: the same steps as
// torch.optim.Adam after clip_grad_norm_.
#pragma once

#include "common/base/arena.h"
#include "common/compute/device.h"

typedef struct {
    double beta1, beta2, epsilon;
    double max_norm; // 0 turns clipping off
    bool amsgrad;    // divides by the largest variance so far (Reddi et al., 2018)
    bool skips_norm; // for a gradient that is neither clipped nor reported; its norm stays 0
} AdamConfig;

// PyTorch's defaults.
static inline AdamConfig adam_defaults(double max_norm) {
    AdamConfig config = {.beta1 = 0.9,
                         .beta2 = 0.999,
                         .epsilon = 1e-8,
                         .max_norm = max_norm,
                         .amsgrad = false,
                         .skips_norm = false};
    return config;
}

// The same without the norm, whose sum takes a GPU one or two launches, according to its length.
static inline AdamConfig adam_without_norm(void) {
    AdamConfig config = adam_defaults(0);
    config.skips_norm = true;
    return config;
}

// What changes from step to step. It is in device memory, so that a recorded step stays right, and
// it starts as zeros.
typedef struct {
    // The running powers, as 1 - beta^steps.
    double mean_correction, variance_correction;
    float rate;          // the learning rate: the caller's to set, by a kernel or a copy
    float gradient_norm; // of the latest step, before clipping
    // Worked out once a step, for every weight to use.
    float squared_norm, gradient_scale, step_size, rms_scale;
} AdamScalars;

// The part of them that one step leaves to the next.
enum { ADAM_LASTING_BYTES = offsetof(AdamScalars, gradient_norm) };

// The pointers are device memory, and are all the state that resuming needs.
typedef struct {
    Device *device;
    AdamConfig config;
    int64_t count;
    float *mean, *variance; // [count]
    float *peak;            // [count]  the largest variance so far; NULL without AMSGrad
    AdamScalars *scalars;
    // The caller's, or NULL. While it is true, a step only measures the gradient's norm. It goes
    // with none of AMSGrad, RAdam and a target.
    const bool *skip;
    double *steps; // taken so far; NULL unless it is RAdam
} Adam;

// The arena owns its memory; ask arena_ok before using it.
void adam_init(Adam *adam, Device *device, Arena *arena, int64_t count, AdamConfig config);

// Before its first step, makes it RAdam (Liu et al., 2020): the same steps as torch.optim.RAdam.
void adam_make_rectified(Adam *adam, Arena *arena);

// One step of weights[count] against gradients[count], both device memory.
void adam_step(const Adam *adam, float *weights, const float *gradients);

// The same, and in the same sweep over memory moves target[count] a share `tau` of the way to the
// new weights.
void adam_step_and_track(const Adam *adam, float *weights, const float *gradients, float *target,
                         float tau);
