// Every row of the op table: its gradients, another device, and its C export. tests/cuda runs this
// on the emulated card, and tests/python/test_export.c runs the same cases in onnxruntime.
#include "common/base/rng.h"
#include "common/compute/device_arena.h"
#include "common/model/ops/op.h"
#include "tests/support/op_cases.h"
#include "tests/support/process.h"
#include "tests/support/training.h"

static OpCase test;

TEST(no_field_is_missing) {
#define ROW(name) {#name, &op_##name},
    const struct {
        const char *name;
        const OpType *type;
    } rows[] = {OP_TYPES(ROW)};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const OpType *type = rows[i].type;
        assert_string_equal(type->name, rows[i].name);
        assert_true(type->shape && type->workspace && type->forward && type->backward &&
                    type->emit);
    }
}

// The loss is the dot product of the outputs with these.
static float d_output(int i) { return rng_normal(rng_split(9, (uint64_t)i)); }

typedef struct {
    float outputs[OP_CASE_FLOATS], d_weights[OP_CASE_FLOATS], dx[OP_CASE_FLOATS];
} OpResults;

static void *upload(Device *device, Arena *arena, const void *host, size_t bytes) {
    void *copy = arena_take(arena, bytes, 1);
    assert_non_null(copy);
    device->write(device, copy, host, bytes);
    return copy;
}

// Twice each way, since gradients must be overwritten and not added to.
static void run_on_device(OpResults *results, PassKind kind) {
    Device *device = test_device();
    Arena *arena = device_arena(device, MEMORY_DEVICE);
    float noise[OP_CASE_FLOATS];
    for (int i = 0; i < OP_CASE_FLOATS; i++) noise[i] = d_output(i);
    const float *weights = upload(device, arena, test.weights, sizeof test.weights);
    ModelInput input = {upload(device, arena, test.x, sizeof test.x), OP_CASE_ROWS,
                        .steps = OP_CASE_STEPS,
                        .first = upload(device, arena, test.first, sizeof test.first),
                        .state_in = upload(device, arena, test.state, sizeof test.state)};
    if (test.valid_count > 0)
        input.batch =
            (BatchStatistics){upload(device, arena, test.valid, sizeof test.valid),
                              upload(device, arena, &test.valid_count, sizeof(float)), NULL};
    ModelGradients gradients = {{upload(device, arena, noise, sizeof noise)},
                                OP_CASE_ROWS,
                                .weights = ARENA_ARRAY(arena, float, OP_CASE_FLOATS)};
    if (kind == PASS_WITH_INPUT_GRADIENTS)
        gradients.input = upload(device, arena, noise, sizeof noise);
    ModelPass pass;
    model_pass_init(&pass, device, arena, &test.model, OP_CASE_LINES, kind);
    assert_true(arena_ok(arena));

    const float *outputs = NULL;
    for (int turn = 0; turn < 2; turn++) {
        outputs = model_forward(&pass, weights, input).values[0];
        model_backward(&pass, weights, gradients);
    }
    device_finish(device);
    device->read(device, results->outputs, outputs, sizeof(float[OP_CASE_LINES]) * test.outputs);
    device->read(device, results->d_weights, gradients.weights, sizeof results->d_weights);
    if (gradients.input) device->read(device, results->dx, gradients.input, sizeof results->dx);
    Error err;
    assert_ok(device->check(device, &err), err);
    arena_free(arena);
    device->close(device);
}

static double loss_with(float *number, float value) {
    float before = *number, outputs[OP_CASE_FLOATS];
    *number = value;
    op_case_forward(outputs, &test);
    *number = before;
    double loss = 0;
    for (int i = 0; i < OP_CASE_LINES * test.outputs; i++) loss += (double)outputs[i] * d_output(i);
    return loss;
}

static void check_gradients(const float *got, float *numbers, int64_t count, const char *what) {
    const float step = 4e-3f;
    for (int64_t i = 0; i < count; i++) {
        float *x = &numbers[i];
        double wanted = (loss_with(x, *x + step) - loss_with(x, *x - step)) / (2 * step);
        if (!(fabs(got[i] - wanted) <= 1e-3 * (1 + fabs(wanted))))
            fail_msg("%s, %s %d: %.9g, not %.9g", test.name, what, (int)i, got[i], wanted);
    }
}

static void check_case(void) {
    OpResults all, weights_only;
    float wanted[OP_CASE_FLOATS];
    run_on_device(&all, PASS_WITH_INPUT_GRADIENTS);
    run_on_device(&weights_only, PASS_WITH_GRADIENTS);
    op_case_forward(wanted, &test);
    for (int i = 0; i < OP_CASE_LINES * test.outputs; i++)
        assert_close(all.outputs[i], wanted[i], 1e-5);
    const Tensors *tensors = &test.model.tensors;
    for (const Tensor *tensor = tensors->items; tensor < tensors->items + tensors->count;
         tensor++) {
        const float *got = all.d_weights + tensor->offset;
        int64_t padded = round_up(tensor->count, TENSOR_ALIGNMENT);
        if (tensor->role != TENSOR_STATISTIC)
            check_gradients(got, test.weights + tensor->offset, padded, tensor->name);
        else
            for (int i = 0; i < padded; i++) assert_true(got[i] == 0);
    }
    check_gradients(all.dx, test.x, (int64_t)OP_CASE_LINES * test.model.input_width, "input");
    assert_memory_equal(weights_only.d_weights, all.d_weights, sizeof all.d_weights);
}

TEST(the_device_gives_the_portable_cpus_outputs_and_their_finite_differences) {
    for (int row = 0; row < op_case_count(); row++) {
        op_case_make(&test, row);
        check_case();
    }
}

// The first row is among those left out, since the sums are of the differences from it.
static void make_batch_norm_case(void) {
    for (int row = 0; op_case_make(&test, row), !text_equal(test.name, "batch_norm");) row++;
    for (int line = 0; line < OP_CASE_LINES; line++) {
        test.valid[line] = line % 5 != 0;
        test.valid_count += test.valid[line];
    }
}

TEST(gradients_pass_through_the_statistics_of_a_batch) {
    make_batch_norm_case();
    check_case();
}

TEST(a_batch_norm_ignores_invalid_rows_and_a_large_mean) {
    make_batch_norm_case();
    int inputs = test.model.input_width;
    float before[OP_CASE_FLOATS], after[OP_CASE_FLOATS];
    op_case_forward(before, &test);
    for (int i = 0; i < OP_CASE_LINES * inputs; i++)
        test.x[i] += test.valid[i / inputs] > 0 ? 1000.0f : 1003.0f;
    op_case_forward(after, &test);
    for (int i = 0; i < OP_CASE_LINES * test.outputs; i++)
        if (test.valid[i / test.outputs] > 0) assert_close(after[i], before[i], 1e-4);
}

// It takes one step of one row at a time, as an actor would.
static const char driver[] =
    "#include <stdio.h>\n"
    "int main(void) {\n"
    "    static op_work work;\n"
    "    static float x[INPUTS], memory[ROWS][STATE + 1];\n"
    "    FILE *xs = fopen(NAME \".x\", \"r\"), *states = fopen(NAME \".state\", \"r\");\n"
    "    FILE *firsts = fopen(NAME \".first\", \"r\"), *out = fopen(NAME \".outputs\", \"w\");\n"
    "    for (int i = 0; i < ROWS; i++)\n"
    "        if (fread(memory[i], sizeof(float), STATE, states) != STATE) return 1;\n"
    "    for (int i = 0; fread(x, sizeof x, 1, xs); i = (i + 1) % ROWS) {\n"
    "        int32_t action;\n"
    "        if (fgetc(firsts))\n"
    "            for (int j = 0; j <= STATE; j++) memory[i][j] = 0;\n"
    "#if STATE\n"
    "        if (op_act(&work, x, memory[i], &action, memory[i])) return 1;\n"
    "#else\n"
    "        if (op_act(&work, x, &action)) return 1;\n"
    "#endif\n"
    "        if (!fwrite(work.outputs, sizeof work.outputs, 1, out)) return 1;\n"
    "    }\n"
    "    return 0;\n"
    "}\n";

TEST(the_c_export_gives_the_same_outputs) {
    Error err;
    assert_ok(file_write(scratch_path("driver.c").text, driver, strlen(driver), &err), err);
    for (int row = 0; row < op_case_count(); row++) {
        op_case_make(&test, row);
        op_case_export(&test);
        run_expecting(
            0,
            "sh -c '${CC:-cc} -std=c99 -Wall -Wextra -Wshadow -Wconversion -Werror -include %s.c "
            "-DNAME=\\\"%s\\\" -DINPUTS=%d -DROWS=%d -DSTATE=%d driver.c -o driver && ./driver'",
            test.name, test.name, test.model.input_width, OP_CASE_ROWS, test.model.state_width);
        op_case_check_outputs(&test);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_field_is_missing),
        cmocka_unit_test(the_device_gives_the_portable_cpus_outputs_and_their_finite_differences),
        cmocka_unit_test(gradients_pass_through_the_statistics_of_a_batch),
        cmocka_unit_test(a_batch_norm_ignores_invalid_rows_and_a_large_mean),
        cmocka_unit_test(the_c_export_gives_the_same_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
