#include "tools/selftest/operations.h"

#include <string.h>

#include "common/base/text.h"
#include "common/compute/device_arena.h"
#include "common/model/cell.h"
#include "common/model/encoder.h"
#include "common/optim/adam.h"

// Matrix products ---------------------------------------------------------------------------------

enum {
    A_TRANSPOSED = 1 << 0,
    B_TRANSPOSED = 1 << 1,
    ENSEMBLE = 1 << 2,
    BIAS = 1 << 3,
    RELU = 1 << 4,
    TANH = 1 << 5,
    GATE = 1 << 6,
};

// With a gap, rows lie at odd addresses, and what is between them must be left alone.
// Ensemble members either interleave, as activations do, or follow one another, as weights do.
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
    int64_t row_stride, ensemble_stride, count;
} OperandLayout;

static OperandLayout lay_out(const ProductShape *shape, int ensemble_size, int rows, int columns) {
    int64_t width = columns + shape->gap, count = width * rows * ensemble_size;
    if (shape->interleaved) return (OperandLayout){width * ensemble_size, width, count};
    return (OperandLayout){width, width * rows, count};
}

static Operand operand(Probe *probe, OperandLayout layout, bool transposed, float scale) {
    return (Operand){probe_noise(probe, layout.count, scale), layout.row_stride,
                     layout.ensemble_stride, transposed};
}

static void check_product(Probe *probe, const ProductShape *shape) {
    unsigned variant = *(const unsigned *)probe->variant;
    int m = shape->m, n = shape->n, k = shape->k, ensemble_size = variant & ENSEMBLE ? 3 : 1;
    bool flip_a = variant & A_TRANSPOSED, flip_b = variant & B_TRANSPOSED;
    OperandLayout a =
        flip_a ? lay_out(shape, ensemble_size, k, m) : lay_out(shape, ensemble_size, m, k);
    OperandLayout b =
        flip_b ? lay_out(shape, ensemble_size, n, k) : lay_out(shape, ensemble_size, k, n);
    OperandLayout c = lay_out(shape, ensemble_size, m, n);
    Gemm gemm = {.m = m, .n = n, .k = k, .ensemble_size = ensemble_size};
    gemm.a = operand(probe, a, flip_a, 1);
    gemm.b = operand(probe, b, flip_b, 3 / sqrtf((float)k)); // so that each sum is about 1
    gemm.c = probe_noise(probe, c.count, 1);
    gemm.c_row_stride = c.row_stride;
    gemm.c_ensemble_stride = c.ensemble_stride;
    if (variant & BIAS) gemm.bias = probe_noise(probe, (int64_t)ensemble_size * n, 1);
    if (variant & GATE) gemm.gate = probe_noise(probe, c.count, 1);
    if (variant & RELU) gemm.activation = ACTIVATION_RELU;
    if (variant & TANH) gemm.activation = ACTIVATION_TANH;
    if (!probe_fits(probe)) return;

    probe->device->gemm(probe->device, &gemm);
    char name[48];
    text_format(name, sizeof name, "m = %d, n = %d, k = %d", m, n, k);
    probe_keep(probe, COMPARE_EACH, gemm.c, c.count, name);
}

static void check_products(Probe *probe) {
    for (int i = 0; i < COUNT_OF(product_shapes); i++) check_product(probe, &product_shapes[i]);
}

// Convolutions and pooling, forward and back ------------------------------------------------------

typedef struct {
    EncoderField field;
    const char *layers;
} EncoderCase;

static void check_chain(Probe *probe) {
    enum { ROWS = 6, BACKWARD_ROWS = 5 };
    const EncoderCase *chain = probe->variant;
    EncoderSpec spec = {.field_count = 1, .fields = {chain->field}};
    Error err;
    CHECK(encoder_parse(&spec, chain->layers, &err));
    Model model = encoder_model(&spec, (ModelInit){0});
    int64_t count = model.tensors.floats, features = (int64_t)ROWS * encoder_features(&spec);
    const float *x = probe_noise(probe, (int64_t)ROWS * encoder_inputs(&spec), 1);
    const float *weights = probe_noise(probe, count, 0.2f),
                *d_features = probe_noise(probe, features, 0.2f);
    float *d_weights = probe_noise(probe, count + 1, 1);
    ModelPass pass;
    model_pass_init(&pass, probe->device, probe->arena, &model, ROWS, PASS_WITH_GRADIENTS);
    if (!probe_fits(probe)) return;

    probe_keep(probe, COMPARE_EACH, model_apply(&pass, weights, x, ROWS), features, "the features");
    model_backward(
        &pass, weights,
        (ModelGradients){.outputs = {d_features}, .rows = BACKWARD_ROWS, .weights = d_weights});
    probe_keep(probe, COMPARE_EACH, d_weights, count + 1, "the gradient");
}

// Layer norm in an ensemble.
static void check_norms(Probe *probe) {
    enum {
        ROWS = 5,
        INPUTS = 6,
        NORM_ENSEMBLE = 3,
        OUTPUTS = 50,
        COUNT = ROWS * NORM_ENSEMBLE * OUTPUTS
    };
    NetSpec spec = {
        INPUTS,
        NORM_ENSEMBLE,
        2,
        {{LAYER_NORMALIZED, 19, ACTIVATION_NONE}, {LAYER_NORMALIZED, OUTPUTS, ACTIVATION_TANH}}};
    Model model = net_model(&spec, (ModelInit){0});
    int64_t count = model.tensors.floats;
    const float *weights = probe_noise(probe, count, 0.5f),
                *x = probe_noise(probe, (int64_t)ROWS * INPUTS, 1);
    const float *dy = probe_noise(probe, COUNT, 0.2f);
    ModelGradients gradients = {
        .outputs = {dy}, .rows = ROWS, .weights = probe_noise(probe, count + 1, 1)};
    ModelPass pass;
    model_pass_init(&pass, probe->device, probe->arena, &model, ROWS, PASS_WITH_GRADIENTS);
    if (!probe_fits(probe)) return;

    probe_keep(probe, COMPARE_EACH, model_apply(&pass, weights, x, ROWS), COUNT, "the outputs");
    model_backward(&pass, weights, gradients);
    probe_keep(probe, COMPARE_EACH, gradients.weights, count + 1, "the gradient");
}

// Recurrent cells, forward and back in a graph ----------------------------------------------------

typedef struct {
    ModelPass pass;
    const float *weights;
    ModelInput input;
    ModelGradients gradients;
    const float *outputs;
} Unrolling;

static void unroll(void *context) {
    Unrolling *unrolling = context;
    unrolling->outputs =
        model_forward(&unrolling->pass, unrolling->weights, unrolling->input).values[0];
    model_backward(&unrolling->pass, unrolling->weights, unrolling->gradients);
}

static void check_cell(Probe *probe) {
    enum { STEPS = 4, ROWS = 5, LINES = STEPS * ROWS, INPUTS = 6 };
    const CellSpec *cell = probe->variant;
    Model model = {0};
    model_add_output(&model,
                     cell_build(&model, model_add_input(&model, INPUTS), cell, (ModelInit){0}));
    int64_t count = model.tensors.floats, outputs = (int64_t)LINES * cell->width;
    int64_t states = (int64_t)ROWS * model.state_width;
    uint8_t *first = ARENA_ARRAY(probe->arena, uint8_t, LINES), starts[LINES];
    Unrolling run = {.weights = probe_noise(probe, count, 0.3f),
                     .input = {.rows = ROWS, .steps = STEPS, .first = first},
                     .gradients.rows = ROWS};
    run.input.x = probe_noise(probe, (int64_t)LINES * INPUTS, 1);
    run.input.state_in = probe_noise(probe, states, 1);
    run.input.state_out = probe_noise(probe, states + 1, 1);
    run.gradients.outputs[0] = probe_noise(probe, outputs, 0.2f);
    run.gradients.weights = probe_noise(probe, count + 1, 1);
    model_pass_init(&run.pass, probe->device, probe->arena, &model, LINES, PASS_WITH_GRADIENTS);
    if (!probe_fits(probe)) return;

    for (int i = 0; i < LINES; i++) starts[i] = i % 7 == 0;
    probe->device->write(probe->device, first, starts, LINES);
    DeviceGraph graph = {.body = unroll, .context = &run};
    for (int i = 0; i < 2; i++) probe->device->repeat(probe->device, &graph);
    probe_keep(probe, COMPARE_EACH, run.outputs, outputs, "the outputs");
    probe_keep(probe, COMPARE_EACH, run.input.state_out, states + 1, "the last state");
    probe_keep(probe, COMPARE_EACH, run.gradients.weights, count + 1, "the gradient");
}

// Sums. Each output has one float to spare, which must be left alone ------------------------------

static void check_sum_rows(Probe *probe) {
    static const int shapes[][2] = {{1, 1}, {1, 70}, {300, 1}, {64, 3}, {33, 257}, {1100, 35}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        int rows = shapes[i][0], columns = shapes[i][1];
        const float *x = probe_noise(probe, (int64_t)rows * columns, 1 / sqrtf((float)rows));
        float *sums = probe_noise(probe, columns + 1, 1);
        if (!probe_fits(probe)) return;
        probe->device->sum_rows(probe->device, sums, x, rows, columns);
        char name[48];
        text_format(name, sizeof name, "%d rows of %d", rows, columns);
        probe_keep(probe, COMPARE_EACH, sums, columns + 1, name);
    }
}

static void check_sum_squares(Probe *probe) {
    static const int counts[] = {1, 31, 256, 1025, 70001};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        const float *x = probe_noise(probe, counts[i], 1);
        float *sum = probe_noise(probe, 2, 1);
        if (!probe_fits(probe)) return;
        probe->device->sum_squares(probe->device, sum, x, counts[i]);
        probe_keep(probe, COMPARE_EACH, sum, 2, label_count(counts[i]).text);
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
static void check_graph(Probe *probe) {
    enum { COUNT = 1027, STEPS = 4 };
    Device *device = probe->device;
    Descent descent = {.weights = probe_noise(probe, COUNT + 1, 1)};
    descent.gradients = probe_noise(probe, COUNT, 1);
    adam_init(&descent.adam, device, probe->arena, COUNT, adam_defaults(1));
    const float *rates = probe_noise(probe, STEPS, 1);
    if (!probe_fits(probe)) return;
    DeviceGraph graph = {.body = descend, .context = &descent};
    for (int step = 0; step < STEPS; step++) {
        device->copy(device, &descent.adam.scalars->rate, rates + step, sizeof(float));
        device->repeat(device, &graph);
    }
    probe_keep(probe, COMPARE_EACH, descent.weights, COUNT + 1, "the weights after Adam's steps");
}

// Several uploads are on their way at once, and then all goes to the host and back.
static void check_copies(Probe *probe) {
    enum { PIECES = 5, PIECE = 1001, COUNT = PIECES * PIECE };
    Device *device = probe->device;
    float *sent = ARENA_ARRAY(probe->shared, float, COUNT);
    float *returned = ARENA_ARRAY(probe->shared, float, COUNT);
    float *first = probe_noise(probe, COUNT, 1), *second = probe_noise(probe, COUNT + 1, 1);
    const float *untouched = ARENA_ARRAY(probe->arena, float, PIECE);
    if (!probe_fits(probe)) return;
    probe_fill_noise(probe, sent, COUNT, 1);

    Mark began = device->mark(device);
    for (ptrdiff_t at = 0; at < COUNT; at += PIECE)
        device->copy(device, first + at, device->upload(device, sent + at, PIECE * sizeof(float)),
                     PIECE * sizeof(float));
    device->copy(device, returned, first, COUNT * sizeof(float));
    device->copy(device, second, returned, COUNT * sizeof(float));
    Mark ended = device->mark(device);
    device->wait(device, ended);

    CheckOutput *output =
        outputs_add(probe->outputs, COMPARE_BITS, COUNT * sizeof(float), "uploads");
    memcpy(output->data, returned, output->bytes);
    bool *marks_hold = outputs_add(probe->outputs, COMPARE_BITS, sizeof(bool), "marks")->data;
    *marks_hold = device->reached(device, began) && device->reached(device, ended) &&
                  device->seconds_between(device, began, ended) >= 0;
    probe_keep(probe, COMPARE_BITS, second, COUNT + 1, "a copy from shared memory");
    probe_keep(probe, COMPARE_BITS, untouched, PIECE, "new memory");
}

const OperationCheck operation_checks[] = {
    {"copies, uploads, marks", check_copies, NULL},
    {"row kernels in a graph", check_graph, NULL},
    {"sum_rows", check_sum_rows, NULL},
    {"sum_squares", check_sum_squares, NULL},
    {"gemm a b", check_products, &(unsigned){0}},
    {"gemm a' b", check_products, &(unsigned){A_TRANSPOSED}},
    {"gemm a b'", check_products, &(unsigned){B_TRANSPOSED}},
    {"gemm a b, bias, relu", check_products, &(unsigned){BIAS | RELU}},
    {"gemm a b', relu gate", check_products, &(unsigned){B_TRANSPOSED | RELU | GATE}},
    {"gemm a b, ensemble, bias, tanh", check_products, &(unsigned){ENSEMBLE | BIAS | TANH}},
    {"gemm a' b, ensemble, bias", check_products, &(unsigned){ENSEMBLE | A_TRANSPOSED | BIAS}},
    {"gemm a b', ensemble, tanh gate", check_products,
     &(unsigned){ENSEMBLE | B_TRANSPOSED | TANH | GATE}},
    {"conv, sequences", check_chain,
     &(EncoderCase){{"x", FORM_SEQUENCE, {1, 21, 5}},
                    "conv 12x6 same tanh, maxpool 2, conv 9x3 same, avgpool 3"}},
    {"conv, images, same", check_chain,
     &(EncoderCase){{"x", FORM_IMAGE, {13, 11, 3}},
                    "conv 10x3 same, conv 17x4x3 stride 2 same tanh, maxpool 2"}},
    {"conv, images, valid", check_chain,
     &(EncoderCase){{"x", FORM_IMAGE, {14, 15, 2}},
                    "conv 3x2 tanh, conv 5x2 stride 3 linear, maxpool 3x1"}},
    {"layer norm, ensemble, tanh", check_norms, NULL},
    {"gru, across resets", check_cell, &(CellSpec){CELL_GRU, 19}},
    {"lstm, across resets", check_cell, &(CellSpec){CELL_LSTM, 16}},
    {"mingru, across resets", check_cell, &(CellSpec){CELL_MIN_GRU, 19}},
    {0},
};

bool operation_run(CheckOutputs *outputs, const OperationCheck *check, Device *device, Error *err) {
    Probe probe = {.device = device,
                   .arena = device_arena(device, MEMORY_DEVICE),
                   .shared = device_arena(device, MEMORY_SHARED),
                   .outputs = outputs,
                   .variant = check->variant};
    check->run(&probe);
    device_finish(device);
    bool ok = device->check(device, err) && (probe_fits(&probe) || failure(err, "out of memory"));
    arena_free(probe.arena);
    arena_free(probe.shared);
    return ok;
}
