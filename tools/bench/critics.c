#include "tools/bench/bench.h"

#include <stdio.h>

#include "common/base/host.h"
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/compute/device_arena.h"
#include "common/model/net.h"
#include "common/optim/adam.h"
#include "tools/bench/timing.h"

typedef struct {
    int critics, rows, inputs, hidden;
} CriticShape;

static const CriticShape shapes[] = {
    {2, 100, 4, 64},
    {20, 100, 4, 64},
    {2, 256, 23, 256},
    {20, 256, 23, 256},
};

typedef struct {
    ModelPass online, target;
    Adam adam;
    float *weights, *target_weights, *gradients;
} Critic;

// Some models of the same shape, which see the same input.
typedef struct {
    Critic *models;
    int count, rows;
    const float *input; // [B, inputs]
    float *d_inputs;    // [count, B, inputs]
    float *d_input;     // [B, inputs]  their sum
} Ensemble;

// What an update asks of its critics. Each loss is half the sum of the squared values, so a value
// is its own gradient; and lr is 0, so each run has the same numbers.
static void update(void *context) {
    const Ensemble *e = context;
    Critic *first = e->models, *end = first + e->count;
    for (Critic *m = first; m < end; m++)
        model_apply(&m->target, m->target_weights, e->input, e->rows);

    for (Critic *m = first; m < end; m++) {
        const float *q = model_apply(&m->online, m->weights, e->input, e->rows);
        model_backward(&m->online, m->weights,
                       (ModelGradients){{q}, e->rows, .weights = m->gradients});
        adam_step_and_track(&m->adam, m->weights, m->gradients, m->target_weights, 0.005f);
    }

    // The actor loss takes the min over critics, so all forward passes precede any backward one.
    const float *q[NET_MAX_ENSEMBLE];
    int numbers = e->rows * first->online.model.input_width;
    for (int i = 0; i < e->count; i++)
        q[i] = model_apply(&first[i].online, first[i].weights, e->input, e->rows);
    for (int i = 0; i < e->count; i++)
        model_backward(
            &first[i].online, first[i].weights,
            (ModelGradients){{q[i]}, e->rows, .input = e->d_inputs + (int64_t)i * numbers});
    Device *device = first->online.device;
    if (e->count > 1) device->sum_rows(device, e->d_input, e->d_inputs, e->count, numbers);
}

// The device is a CPU, so the host may fill its memory.
static void make_model(Critic *model, const NetSpec *spec, int rows, int number, Device *device,
                       Arena *arena) {
    Model net = net_model(spec, (ModelInit){.network = number});
    int64_t count = net.tensors.floats;
    model_pass_init(&model->online, device, arena, &net, rows, PASS_WITH_INPUT_GRADIENTS);
    model_pass_init(&model->target, device, arena, &net, rows, PASS_FORWARD_ONLY);
    adam_init(&model->adam, device, arena, count, adam_without_norm());
    model->weights = ARENA_ARRAY(arena, float, count);
    model->target_weights = ARENA_ARRAY(arena, float, count);
    model->gradients = ARENA_ARRAY(arena, float, count);
    if (!arena_ok(arena)) return;
    tensors_initialize(model->weights, &net.tensors, 1);
    tensors_initialize(model->target_weights, &net.tensors, 1);
}

static bool make_ensemble(Ensemble *ensemble, const CriticShape *shape, int ensemble_size,
                          Device *device, Arena *arena, Error *err) {
    NetConfig config = {.hidden = {2, {shape->hidden, shape->hidden}}};
    NetSpec spec;
    if (!net_spec_from_config(&spec, &config, shape->inputs, 1, ensemble_size, err)) return false;
    int count = shape->critics / ensemble_size, numbers = shape->rows * shape->inputs;
    float *input = ARENA_ARRAY(arena, float, numbers);
    *ensemble = (Ensemble){.count = count, .rows = shape->rows, .input = input};
    ensemble->models = ARENA_ARRAY(arena, Critic, count);
    ensemble->d_inputs = ARENA_ARRAY(arena, float, ((int64_t)count * numbers));
    ensemble->d_input = ARENA_ARRAY(arena, float, numbers);
    for (int i = 0; arena_ok(arena) && i < count; i++)
        make_model(&ensemble->models[i], &spec, shape->rows, i, device, arena);
    if (!arena_ok(arena))
        return failure(err, "not enough memory for %d critics of width %d", shape->critics,
                       shape->hidden);
    for (int i = 0; i < numbers; i++) input[i] = rng_normal(rng_split(1, (uint64_t)i));
    return true;
}

static bool time_shape(const CriticShape *shape, Device *device, Error *err) {
    Arena *arena = device_arena(device, MEMORY_DEVICE);
    Ensemble one, separate;
    bool ok = make_ensemble(&one, shape, shape->critics, device, arena, err) &&
              make_ensemble(&separate, shape, 1, device, arena, err);
    if (ok) {
        Contender contenders[] = {{.run = update, .context = &one},
                                  {.run = update, .context = &separate}};
        timing_compare(contenders, COUNT_OF(contenders));
        printf("%7d %6d %6d %6d %11.0f %11.0f %6.2f\n", shape->critics, shape->rows, shape->inputs,
               shape->hidden, 1e6 * contenders[0].seconds, 1e6 * contenders[1].seconds,
               contenders[1].seconds / contenders[0].seconds);
        (void)fflush(stdout); // checked once, at the command's end
    }
    arena_free(arena);
    return ok;
}

static bool time_shapes(int threads, Error *err) {
    Isa isa;
    Device *device = cpu_choose_isa(&isa, err) ? cpu_open(isa, threads, err) : NULL;
    if (!device) return false;
    printf("The critics' part of an update, with two hidden layers, in microseconds (%s).\n\n"
           "%7s %6s %6s %6s %11s %11s %6s\n",
           device->details, "critics", "batch", "inputs", "hidden", "as one", "separate", "ratio");
    bool ok = true;
    for (int i = 0; ok && i < COUNT_OF(shapes); i++) ok = time_shape(&shapes[i], device, err);
    device->close(device);
    return ok;
}

bool bench_critics(Error *err) {
    if (!time_shapes(1, err)) return false;
    if (host_cores() == 1) return true;
    printf("\n");
    return time_shapes(host_cores(), err);
}
