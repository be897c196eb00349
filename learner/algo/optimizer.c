#include "learner/algo/optimizer.h"

#include <stdlib.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "learner/algo/optimizer_kernels.h"

typedef struct {
    char text[STATE_NAME_SIZE];
} PieceName;

static PieceName piece_name(const char *name, const char *part) {
    PieceName full;
    CHECK(text_format(full.text, sizeof full.text, "%s.%s", name, part));
    return full;
}

void optimizer_init(Optimizer *optimizer, const Workbench *bench, const char *name, int64_t count,
                    AdamConfig config) {
    optimizer_init_on(optimizer, bench, name, ARENA_ARRAY(bench->arena, float, count), count,
                      config);
}

void optimizer_init_on(Optimizer *optimizer, const Workbench *bench, const char *name,
                       float *weights, int64_t count, AdamConfig config) {
    size_t bytes = (size_t)count * sizeof(float);
    optimizer->bytes = bytes;
    optimizer->weights = weights;
    optimizer->gradients = ARENA_ARRAY(bench->arena, float, count);
    Adam *adam = &optimizer->adam;
    adam_init(adam, bench->device, bench->arena, count, config);

    StateList *state = bench->state;
    state_add_computed(state, piece_name(name, "weights").text, optimizer->weights, bytes);
    state_add_computed(state, piece_name(name, "adam.mean").text, adam->mean, bytes);
    state_add_computed(state, piece_name(name, "adam.variance").text, adam->variance, bytes);
    if (config.amsgrad)
        state_add_computed(state, piece_name(name, "adam.peak").text, adam->peak, bytes);
    state_add(state, piece_name(name, "adam.scalars").text, STATE_DEVICE, adam->scalars,
              ADAM_LASTING_BYTES);
}

void optimizer_initialize(const Optimizer *optimizer, const EncoderSpec *encoder,
                          const NetSpec *net, uint64_t seed, int network) {
    Device *device = optimizer->adam.device;
    float *weights = NEW_ARRAY(float, optimizer->adam.count);
    encoder_initialize(weights, encoder, seed, network);
    net_initialize(weights + encoder_weight_count(encoder), net, seed, network);
    device->write(device, optimizer->weights, weights, optimizer->bytes);
    free(weights);
}

void set_scalar(Device *device, float *scalar, float value) {
    fill_floats(device, 1, (FillFloats){scalar, value});
}

void optimizer_set_rate(const Optimizer *optimizer, float rate) {
    set_scalar(optimizer->adam.device, &optimizer->adam.scalars->rate, rate);
}

void optimizer_step(const Optimizer *optimizer) {
    adam_step(&optimizer->adam, optimizer->weights, optimizer->gradients);
}

void optimizer_step_and_track(const Optimizer *optimizer, float *target, float tau) {
    adam_step_and_track(&optimizer->adam, optimizer->weights, optimizer->gradients, target, tau);
}
