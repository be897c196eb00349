#include "tools/bench/critics.h"

#include <stdio.h>

#include "common/base/host.h"
#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/compute/device_arena.h"
#include "common/nn/adam.h"
#include "common/nn/net.h"
#include "tools/bench/timing.h"

typedef struct {
    int critics, rows, inputs, hidden;
} Shape;

static const Shape shapes[] = {
    {2, 100, 4, 64},
    {20, 100, 4, 64},
    {2, 256, 23, 256},
    {20, 256, 23, 256},
};

typedef struct {
    Pass online, target;
    Adam adam;
    float *weights, *target_weights, *gradients;
} Model;

// Some models of the same shape, which see the same input.
typedef struct {
    Model *models;
    int count, rows;
    const float *input; // [B, inputs]
    float *d_inputs;    // [count, B, inputs]
    float *d_input;     // [B, inputs]  their sum
} Ensemble;

// What an update asks of its critics. Each loss is half the sum of the squared values, so a value
// is its own gradient; and the rate is 0, so each run has the same numbers.
static void update(void *context) {
    const Ensemble *e = context;
    Model *first = e->models, *end = first + e->count;
    for (Model *m = first; m < end; m++)
        net_forward(&m->target, m->target_weights, e->input, e->rows);

    for (Model *m = first; m < end; m++) {
        const float *q = net_forward(&m->online, m->weights, e->input, e->rows);
        net_backward(&m->online, (NetGradients){.params = m->gradients}, m->weights, q, e->rows);
        adam_step_and_track(&m->adam, m->weights, m->gradients, m->target_weights, 0.005f);
    }

    // The actor climbs the least value, so no gradient starts until every value is known.
    const float *q[NET_MAX_MEMBERS];
    int numbers = e->rows * first->online.spec.inputs;
    for (int i = 0; i < e->count; i++)
        q[i] = net_forward(&first[i].online, first[i].weights, e->input, e->rows);
    for (int i = 0; i < e->count; i++)
        net_backward(&first[i].online, (NetGradients){.input = e->d_inputs + (int64_t)i * numbers},
                     first[i].weights, q[i], e->rows);
    Device *device = first->online.device;
    if (e->count > 1) device->sum_rows(device, e->d_input, e->d_inputs, e->count, numbers);
}

// The device is a CPU, so the host may fill its memory.
static void make_model(Model *model, const NetSpec *spec, int rows, int number, Device *device,
                       Arena *arena) {
    int64_t count = net_weight_count(spec);
    pass_init(&model->online, device, arena, spec, rows, PASS_WITH_GRADIENTS);
    pass_init(&model->target, device, arena, spec, rows, PASS_FORWARD_ONLY);
    adam_init(&model->adam, device, arena, count, adam_without_norm());
    model->weights = ARENA_ARRAY(arena, float, count);
    model->target_weights = ARENA_ARRAY(arena, float, count);
    model->gradients = ARENA_ARRAY(arena, float, count);
    if (!arena_ok(arena)) return;
    net_initialize(model->weights, spec, 1, number);
    net_initialize(model->target_weights, spec, 1, number);
}

static bool make_ensemble(Ensemble *ensemble, const Shape *shape, int members, Device *device,
                          Arena *arena, Error *err) {
    NetConfig config = {.hidden = {2, {shape->hidden, shape->hidden}}};
    NetSpec spec;
    if (!net_spec_from_config(&spec, &config, shape->inputs, 1, members, err)) return false;
    int count = shape->critics / members, numbers = shape->rows * shape->inputs;
    float *input = ARENA_ARRAY(arena, float, numbers);
    *ensemble = (Ensemble){.count = count, .rows = shape->rows, .input = input};
    ensemble->models = ARENA_ARRAY(arena, Model, count);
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

static bool time_shape(const Shape *shape, Device *device, Error *err) {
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
