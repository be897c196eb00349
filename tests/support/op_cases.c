#include "tests/support/op_cases.h"

#include "common/base/rng.h"
#include "common/compute/cpu/cpu.h"
#include "common/model/ops/op.h"
#include "tests/support/testing.h"

static int add(Model *model, const OpType *type, int x, OpArgs args) {
    Op op = {type, .input_count = 1, .in = {x}, .args = args};
    text_format(op.name, sizeof op.name, "op%d", model->count);
    return model_add(model, op);
}

static int linear(Model *model, int x, int width) {
    return add(model, &op_linear, x, (OpArgs){.width = width});
}

static int squash(Model *model, int x) { return model_add_activation(model, x, ACTIVATION_TANH); }

static int join(Model *model, const OpType *type, int a, int b) {
    return model_add(model, (Op){type, "join", .input_count = 2, .in = {a, b}});
}

enum { INPUTS = 5 * 4 * 2 }; // an image, for the ops that want one

static int linear_case(Model *m, int x) { return linear(m, squash(m, linear(m, x, 6)), 3); }

static int conv_case(Model *m, int x) {
    x = add(m, &op_conv, x, (OpArgs){.window = {{5, 4, 2}, {3, 2, 3}, 3, 2, 2, 2, 1, 0}});
    return add(m, &op_conv, squash(m, x),
               (OpArgs){.window = {{3, 2, 3}, {2, 1, 2}, 2, 2, 1, 1, 0, 0}});
}

// The first drops a line of the model's input, whose gradient there must be zero.
static int pool_case(Model *m, int x) {
    x = add(m, &op_pool, x,
            (OpArgs){.window = {{5, 4, 2}, {2, 2, 2}, 2, 2, 2, 2, 0, 0}, .average = true});
    return add(m, &op_pool, x, (OpArgs){.window = {{2, 2, 2}, {2, 1, 2}, 1, 2, 1, 2, 0, 0}});
}

// The second takes the row as eight pixels of five channels.
static int layer_norm_case(Model *m, int x) {
    x = squash(m, add(m, &op_layer_norm, x, (OpArgs){0}));
    x = squash(m, add(m, &op_layer_norm, x, (OpArgs){.width = 5}));
    return add(m, &op_layer_norm, linear(m, x, 7), (OpArgs){0});
}

// Neither can be fused: the first follows an input, and the second a value with another reader.
static int activation_case(Model *m, int x) {
    x = linear(m, model_add_activation(m, x, ACTIVATION_RELU), 4);
    return join(m, &op_add, squash(m, x), x);
}

static int concat_case(Model *m, int x) {
    int a = squash(m, linear(m, x, 3)), b = linear(m, a, 2);
    return linear(m, join(m, &op_concat, join(m, &op_concat, b, x), a), 3);
}

// Two residual blocks, through which three gradients reach the first layer.
static int add_case(Model *m, int x) {
    x = squash(m, linear(m, x, 5));
    for (int block = 0; block < 2; block++) x = join(m, &op_add, x, squash(m, linear(m, x, 5)));
    return x;
}

static int dueling_case(Model *m, int x) {
    return add(m, &op_dueling, linear(m, x, 5), (OpArgs){0});
}

// Two of each recurrent op, so that each has its own columns of the state.
static int gru_case(Model *m, int x) {
    x = squash(m, add(m, &op_gru, linear(m, x, 3 * 4), (OpArgs){0}));
    return add(m, &op_gru, linear(m, x, 3 * 3), (OpArgs){0});
}

static int lstm_case(Model *m, int x) {
    x = squash(m, add(m, &op_lstm, linear(m, x, 4 * 4), (OpArgs){0}));
    return add(m, &op_lstm, linear(m, x, 4 * 3), (OpArgs){0});
}

static int min_gru_case(Model *m, int x) {
    for (int width = 4; width >= 3; width--) {
        x = linear(m, squash(m, x), width);
        x = join(m, &op_min_gru, linear(m, x, 3 * width), x);
    }
    return x;
}

// One of each kind of output: with a fused tanh, and with none. One linear layer has no bias.
static int batch_norm_case(Model *m, int x) {
    x = add(m, &op_linear, add(m, &op_batch_norm, x, (OpArgs){0}),
            (OpArgs){.width = 5, .no_bias = true});
    return linear(m, squash(m, add(m, &op_batch_norm, x, (OpArgs){0})), 3);
}

static int rms_norm_case(Model *m, int x) {
    x = squash(m, add(m, &op_rms_norm, x, (OpArgs){0}));
    return add(m, &op_rms_norm, linear(m, x, 7), (OpArgs){0});
}

// A row of the table with no NAME_case above does not compile.
#define ROW(name) {&op_##name, name##_case},
static const struct {
    const OpType *type;
    int (*build)(Model *model, int x);
} rows[] = {OP_TYPES(ROW)};

int op_case_count(void) { return COUNT_OF(rows); }

static void draw(float *values, int64_t count, float std, uint64_t key) {
    assert_true(count <= OP_CASE_FLOATS);
    for (int64_t i = 0; i < count; i++) values[i] = std * rng_normal(rng_split(key, (uint64_t)i));
}

void op_case_make(OpCase *test, int row) {
    *test = (OpCase){.name = rows[row].type->name, .first = {0, 1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0}};
    Model *model = &test->model;
    model_add_output(model, rows[row].build(model, model_add_input(model, INPUTS)));
    test->outputs = model_output_shape(model, 0).width;
    int uses = 0;
    for (int i = 0; i < model->count; i++) uses += model->ops[i].type == rows[row].type;
    if (uses == 0) fail_msg("the case for %s has no such op", test->name);

    draw(test->weights, model->tensors.floats, 0.3f, 1);
    for (int t = 0; t < model->tensors.count; t++) { // a variance must be positive
        const Tensor *tensor = &model->tensors.items[t];
        for (int i = 0; tensor->role == TENSOR_STATISTIC && i < tensor->count; i++)
            test->weights[tensor->offset + i] += 2 * tensor->init.constant;
    }
    for (const Op *op = model->ops; op < model->ops + model->count; op++) {
        if (op->type != &op_min_gru) continue; // each unit's candidate stays clear of its kink
        const Tensor *bias = &model->tensors.items[model->ops[op->in[0]].first_tensor + 1];
        for (int i = 0; i < op->shape.width; i++) test->weights[bias->offset + i] = i % 2 ? 4 : -4;
    }
    draw(test->x, (int64_t)OP_CASE_LINES * INPUTS, 1, 2);
    draw(test->state, (int64_t)OP_CASE_ROWS * model->state_width, 1, 3);
    for (int i = 0; i < OP_CASE_LINES * INPUTS; i++) // clear of a ReLU's kink
        test->x[i] += test->x[i] < 0 ? -0.05f : 0.05f;
}

void op_case_forward(float *outputs, const OpCase *test) {
    Error err;
    Device *device = cpu_open(ISA_PORTABLE, 1, &err);
    assert_ok(device, err);
    Arena *arena = arena_new(host_allocator, 1 << 24);
    ModelPass pass;
    model_pass_init(&pass, device, arena, &test->model, OP_CASE_LINES, PASS_FORWARD_ONLY);
    assert_true(arena_ok(arena));
    ModelInput input = {test->x, OP_CASE_ROWS, .steps = OP_CASE_STEPS, .first = test->first,
                        .state_in = test->state};
    if (test->valid_count > 0)
        input.batch = (BatchStatistics){test->valid, &test->valid_count, NULL};
    memcpy(outputs, model_forward(&pass, test->weights, input).values[0],
           sizeof(float) * OP_CASE_LINES * (size_t)test->outputs);
    arena_free(arena);
    device->close(device);
}

static Path path_of(const OpCase *test, const char *ending) {
    char name[64];
    text_format(name, sizeof name, "%s.%s", test->name, ending);
    return scratch_path(name);
}

static void write_file(const OpCase *test, const char *ending, const void *data, size_t bytes) {
    Error err;
    assert_ok(file_write(path_of(test, ending).text, data, bytes, &err), err);
}

void op_case_export(const OpCase *test) {
    PolicyFile policy = {.weights = (float *)test->weights};
    policy.spec.spaces = (Spaces){.agents = 1,
                                  .field_count = 1,
                                  .fields = {{"x", FIELD_F32, 1, {INPUTS}, 1, -99, 99}},
                                  .actions = {.count = 1, .choices = {test->outputs}}};
    Export plan;
    Error err;
    Buffer c = {0}, onnx = {0};
    assert_ok(export_plan_model(&plan, &policy, &test->model, &err), err);
    assert_ok(export_c(&c, &plan, "op", &err), err);
    export_onnx(&onnx, &plan);
    write_file(test, "c", c.data, c.size);
    write_file(test, "onnx", onnx.data, onnx.size);
    write_file(test, "x", test->x, sizeof(float[OP_CASE_LINES][INPUTS]));
    write_file(test, "state", test->state,
               sizeof(float[OP_CASE_ROWS]) * (size_t)test->model.state_width);
    write_file(test, "first", test->first, sizeof test->first);
    buffer_free(&c);
    buffer_free(&onnx);
}

void op_case_check_outputs(const OpCase *test) {
    float wanted[OP_CASE_FLOATS], got[OP_CASE_FLOATS];
    op_case_forward(wanted, test);
    Buffer file = {0};
    Error err;
    assert_ok(file_read(&file, path_of(test, "outputs").text, sizeof got, &err), err);
    assert_int_equal(file.size, sizeof(float[OP_CASE_LINES]) * (size_t)test->outputs);
    memcpy(got, file.data, file.size);
    for (int i = 0; i < OP_CASE_LINES * test->outputs; i++)
        if (!(fabsf(got[i] - wanted[i]) <= 1e-5f))
            fail_msg("%s, output %d: %.9g, not %.9g", test->name, i, got[i], wanted[i]);
    buffer_free(&file);
}
