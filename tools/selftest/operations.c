#include "tools/selftest/operations.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/compute/device_arena.h"
#include "common/nn/adam.h"
#include "common/nn/encoder.h"

struct Probe {
    Device *device;
    Arena *arena, *shared;
    Outcome *outcome;
    uint64_t draws;
};

static bool fits(const Probe *probe) { return arena_ok(probe->arena) && arena_ok(probe->shared); }

static void fill_noise(Probe *probe, float *host, int64_t count, float scale) {
    for (int64_t i = 0; i < count; i++)
        host[i] = scale * (2 * rng_uniform(rng_split(0, probe->draws++)) - 1);
}

// Device memory, uniform within `scale`. Ask `fits` before using it.
static float *noise(Probe *probe, int64_t count, float scale) {
    float *data = ARENA_ARRAY(probe->arena, float, count), *host = NEW_ARRAY(float, count);
    fill_noise(probe, host, count, scale);
    if (data) probe->device->write(probe->device, data, host, (size_t)count * sizeof(float));
    free(host);
    return data;
}

static void keep(Probe *probe, Measure measure, const float *data, int64_t count,
                 const char *name) {
    Output *output = outcome_add(probe->outcome, measure, (size_t)count * sizeof *data, "%s", name);
    device_finish(probe->device);
    probe->device->read(probe->device, output->data, data, output->bytes);
}

// Matrix products ---------------------------------------------------------------------------------

enum {
    A_TRANSPOSED = 1 << 0,
    B_TRANSPOSED = 1 << 1,
    MEMBERS = 1 << 2,
    BIAS = 1 << 3,
    RELU = 1 << 4,
    TANH = 1 << 5,
    GATE = 1 << 6,
};

// With a gap, rows lie at odd addresses, and what is between them must be left alone. Members
// either interleave, as activations do, or follow one another, as weights do.
typedef struct {
    int m, n, k, gap;
    bool interleaved;
} ProductShape;

static const ProductShape product_shapes[] = {
    {1, 1, 1, 0, false},    {1, 67, 5, 1, true},   {37, 1, 130, 0, true},
    {9, 6, 1, 3, false},    {64, 32, 48, 0, true}, {33, 65, 17, 1, false},
    {67, 3, 256, 0, false}, {5, 131, 70, 2, true}, {4, 7, 1031, 0, true},
};

typedef struct {
    int64_t row_stride, member_stride, count;
} Layout;

static Layout lay_out(const ProductShape *shape, int members, int rows, int columns) {
    int64_t width = columns + shape->gap, count = width * rows * members;
    if (shape->interleaved) return (Layout){width * members, width, count};
    return (Layout){width, width * rows, count};
}

static Operand operand(Probe *probe, Layout layout, bool transposed, float scale) {
    return (Operand){noise(probe, layout.count, scale), layout.row_stride, layout.member_stride,
                     transposed};
}

static void check_product(Probe *probe, const ProductShape *shape, unsigned variant) {
    int m = shape->m, n = shape->n, k = shape->k, members = variant & MEMBERS ? 3 : 1;
    bool flip_a = variant & A_TRANSPOSED, flip_b = variant & B_TRANSPOSED;
    Layout a = flip_a ? lay_out(shape, members, k, m) : lay_out(shape, members, m, k);
    Layout b = flip_b ? lay_out(shape, members, n, k) : lay_out(shape, members, k, n);
    Layout c = lay_out(shape, members, m, n);
    Gemm gemm = {.m = m, .n = n, .k = k, .members = members};
    gemm.a = operand(probe, a, flip_a, 1);
    gemm.b = operand(probe, b, flip_b, 3 / sqrtf((float)k)); // so that each sum is about 1
    gemm.c = noise(probe, c.count, 1);
    gemm.c_row_stride = c.row_stride;
    gemm.c_member_stride = c.member_stride;
    if (variant & BIAS) gemm.bias = noise(probe, (int64_t)members * n, 1);
    if (variant & GATE) gemm.gate = noise(probe, c.count, 1);
    if (variant & RELU) gemm.activation = ACTIVATION_RELU;
    if (variant & TANH) gemm.activation = ACTIVATION_TANH;
    if (!fits(probe)) return;

    probe->device->gemm(probe->device, &gemm);
    char name[48];
    text_format(name, sizeof name, "m = %d, n = %d, k = %d", m, n, k);
    keep(probe, MEASURE_EACH, gemm.c, c.count, name);
}

static void check_products(Probe *probe, unsigned variant) {
    for (int i = 0; i < COUNT_OF(product_shapes); i++)
        check_product(probe, &product_shapes[i], variant);
}

// Convolutions and pooling, forward and back ------------------------------------------------------

static const struct {
    EncoderField field;
    const char *layers;
} chains[] = {
    {{"x", FORM_SEQUENCE, {1, 21, 5}}, "conv 12x6 same tanh, maxpool 2, conv 9x3 same, avgpool 3"},
    {{"x", FORM_IMAGE, {13, 11, 3}}, "conv 10x3 same, conv 17x4x3 stride 2 same tanh, maxpool 2"},
    {{"x", FORM_IMAGE, {14, 15, 2}}, "conv 3x2 tanh, conv 5x2 stride 3 linear, maxpool 3x1"},
};

static void check_chain(Probe *probe, unsigned variant) {
    enum { ROWS = 6, BACKWARD_ROWS = 5 };
    EncoderSpec spec = {.field_count = 1, .fields = {chains[variant].field}};
    Error err;
    CHECK(encoder_parse(&spec, chains[variant].layers, &err));
    int64_t count = encoder_weight_count(&spec), features = (int64_t)ROWS * encoder_features(&spec);
    const float *x = noise(probe, (int64_t)ROWS * encoder_inputs(&spec), 1);
    const float *weights = noise(probe, count, 0.2f), *d_features = noise(probe, features, 0.2f);
    float *d_weights = noise(probe, count + 1, 1);
    EncoderPass pass;
    encoder_pass_init(&pass, probe->device, probe->arena, &spec, ROWS, PASS_WITH_GRADIENTS);
    if (!fits(probe)) return;

    keep(probe, MEASURE_EACH, encoder_forward(&pass, weights, x, ROWS), features, "the features");
    encoder_backward(&pass, d_weights, weights, d_features, NULL, BACKWARD_ROWS);
    keep(probe, MEASURE_EACH, d_weights, count + 1, "the gradient");
}

// Layer norm in an ensemble. `variant` is the activation of the last layer.
static void check_norms(Probe *probe, unsigned variant) {
    enum {
        ROWS = 5,
        INPUTS = 6,
        NORM_MEMBERS = 3,
        OUTPUTS = 50,
        COUNT = ROWS * NORM_MEMBERS * OUTPUTS
    };
    NetSpec spec = {INPUTS,
                    NORM_MEMBERS,
                    2,
                    {{LAYER_NORMALIZED, 19, ACTIVATION_NONE},
                     {LAYER_NORMALIZED, OUTPUTS, (Activation)variant}}};
    int64_t count = net_weight_count(&spec);
    const float *weights = noise(probe, count, 0.5f), *x = noise(probe, (int64_t)ROWS * INPUTS, 1);
    const float *dy = noise(probe, COUNT, 0.2f);
    NetGradients gradients = {.params = noise(probe, count + 1, 1)};
    Pass pass;
    pass_init(&pass, probe->device, probe->arena, &spec, ROWS, PASS_WITH_GRADIENTS);
    if (!fits(probe)) return;

    keep(probe, MEASURE_EACH, net_forward(&pass, weights, x, ROWS), COUNT, "the outputs");
    net_backward(&pass, gradients, weights, dy, ROWS);
    keep(probe, MEASURE_EACH, gradients.params, count + 1, "the gradient");
}

// Sums. Each output has one float to spare, which must be left alone ------------------------------

static void check_sum_rows(Probe *probe, unsigned variant) {
    static const int shapes[][2] = {{1, 1}, {1, 70}, {300, 1}, {64, 3}, {33, 257}, {1100, 35}};
    (void)variant;
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        int rows = shapes[i][0], columns = shapes[i][1];
        const float *x = noise(probe, (int64_t)rows * columns, 1 / sqrtf((float)rows));
        float *sums = noise(probe, columns + 1, 1);
        if (!fits(probe)) return;
        probe->device->sum_rows(probe->device, sums, x, rows, columns);
        char name[48];
        text_format(name, sizeof name, "%d rows of %d", rows, columns);
        keep(probe, MEASURE_EACH, sums, columns + 1, name);
    }
}

static void check_sum_squares(Probe *probe, unsigned variant) {
    static const int counts[] = {1, 31, 256, 1025, 70001};
    (void)variant;
    for (int i = 0; i < COUNT_OF(counts); i++) {
        const float *x = noise(probe, counts[i], 1);
        float *sum = noise(probe, 2, 1);
        if (!fits(probe)) return;
        probe->device->sum_squares(probe->device, sum, x, counts[i]);
        keep(probe, MEASURE_EACH, sum, 2, label_count(counts[i]).text);
    }
}

// Kernels, copies and marks -----------------------------------------------------------------------

typedef struct {
    Adam adam;
    float *weights;
    const float *gradients;
} Descent;

static void descend(void *context) {
    const Descent *descent = context;
    adam_step(&descent->adam, descent->weights, descent->gradients);
}

// The rate changes between the steps, so a recording must read it anew.
static void check_routine(Probe *probe, unsigned variant) {
    enum { COUNT = 1027, STEPS = 4 };
    (void)variant;
    Device *device = probe->device;
    Descent descent = {.weights = noise(probe, COUNT + 1, 1)};
    descent.gradients = noise(probe, COUNT, 1);
    adam_init(&descent.adam, device, probe->arena, COUNT, adam_defaults(1));
    const float *rates = noise(probe, STEPS, 1);
    if (!fits(probe)) return;
    Routine routine = {.body = descend, .context = &descent};
    for (int step = 0; step < STEPS; step++) {
        device->copy(device, &descent.adam.scalars->rate, rates + step, sizeof(float));
        device->repeat(device, &routine);
    }
    keep(probe, MEASURE_EACH, descent.weights, COUNT + 1, "the weights after Adam's steps");
}

// Several uploads are on their way at once, and then all goes to the host and back.
static void check_copies(Probe *probe, unsigned variant) {
    enum { PIECES = 5, PIECE = 1001, COUNT = PIECES * PIECE };
    (void)variant;
    Device *device = probe->device;
    float *sent = ARENA_ARRAY(probe->shared, float, COUNT);
    float *returned = ARENA_ARRAY(probe->shared, float, COUNT);
    float *first = noise(probe, COUNT, 1), *second = noise(probe, COUNT + 1, 1);
    const float *untouched = ARENA_ARRAY(probe->arena, float, PIECE);
    if (!fits(probe)) return;
    fill_noise(probe, sent, COUNT, 1);

    Mark began = device->mark(device);
    for (ptrdiff_t at = 0; at < COUNT; at += PIECE)
        device->copy(device, first + at, device->upload(device, sent + at, PIECE * sizeof(float)),
                     PIECE * sizeof(float));
    device->copy(device, returned, first, COUNT * sizeof(float));
    device->copy(device, second, returned, COUNT * sizeof(float));
    Mark ended = device->mark(device);
    device->wait(device, ended);

    Output *output = outcome_add(probe->outcome, MEASURE_BITS, COUNT * sizeof(float), "uploads");
    memcpy(output->data, returned, output->bytes);
    bool *marks_hold = outcome_add(probe->outcome, MEASURE_BITS, sizeof(bool), "marks")->data;
    *marks_hold = device->reached(device, began) && device->reached(device, ended) &&
                  device->seconds_between(device, began, ended) >= 0;
    keep(probe, MEASURE_BITS, second, COUNT + 1, "a copy from shared memory");
    keep(probe, MEASURE_BITS, untouched, PIECE, "new memory");
}

const OperationCheck operation_checks[] = {
    {"copies, uploads, marks", check_copies, 0},
    {"row kernels in a routine", check_routine, 0},
    {"sum_rows", check_sum_rows, 0},
    {"sum_squares", check_sum_squares, 0},
    {"gemm a b", check_products, 0},
    {"gemm a' b", check_products, A_TRANSPOSED},
    {"gemm a b'", check_products, B_TRANSPOSED},
    {"gemm a b, bias, relu", check_products, BIAS | RELU},
    {"gemm a b', relu gate", check_products, B_TRANSPOSED | RELU | GATE},
    {"gemm a b, members, bias, tanh", check_products, MEMBERS | BIAS | TANH},
    {"gemm a' b, members, bias", check_products, MEMBERS | A_TRANSPOSED | BIAS},
    {"gemm a b', members, tanh gate", check_products, MEMBERS | B_TRANSPOSED | TANH | GATE},
    {"conv, sequences", check_chain, 0},
    {"conv, images, same", check_chain, 1},
    {"conv, images, valid", check_chain, 2},
    {"layer norm, members, tanh", check_norms, ACTIVATION_TANH},
    {0},
};

bool operation_run(Outcome *outcome, const OperationCheck *check, Device *device, Error *err) {
    Probe probe = {.device = device,
                   .arena = device_arena(device, MEMORY_DEVICE),
                   .shared = device_arena(device, MEMORY_SHARED),
                   .outcome = outcome};
    check->run(&probe, check->variant);
    device_finish(device);
    bool ok = device->check(device, err) && (fits(&probe) || failure(err, "out of memory"));
    arena_free(probe.arena);
    arena_free(probe.shared);
    return ok;
}
